"""Leave a failing provider or model alone for a while, then try it with one request."""

_FAILURES_TO_OPEN = 5
_FIRST_REST_S = 5.0
_LONGEST_REST_S = 60.0


class Breaker:
    def __init__(self) -> None:
        self.closed_from = 0.0
        """The time from which a request may go."""
        self._failures = 0
        self._rest_s = _FIRST_REST_S

    def sending(self, now: float) -> None:
        if self._failures >= _FAILURES_TO_OPEN:
            # This request is the probe. The others wait for its outcome, and longer each time.
            self._rest_s = min(2 * self._rest_s, _LONGEST_REST_S)
            self.closed_from = now + self._rest_s

    def succeeded(self) -> None:
        self.closed_from, self._failures, self._rest_s = 0.0, 0, _FIRST_REST_S

    def failed(self, now: float) -> None:
        self._failures += 1
        if self._failures == _FAILURES_TO_OPEN:
            self.closed_from = now + self._rest_s
