"""Which latches a reset clears: all that it is meant for, or none."""

import msgspec

from wakeline.domain.safety import EVERYTHING, Reset, ResetCarriedOut, Safety, SafetyEvent, StopCleared, evolve
from wakeline.errors import Conflict
from wakeline.log import Stamp

_VALID_S = 60


class Clear(msgspec.Struct, frozen=True):
    reset: Reset
    fleet: tuple[str, ...]
    on_drivers: frozenset[str]
    """The stops that the drivers hold, which may include their own, such as `power-on`."""


def decide(safety: Safety, clear: Clear, stamp: Stamp) -> list[SafetyEvent]:
    reset = clear.reset
    up_to, asked_at = safety.resets[reset.command]
    if stamp.at > asked_at + _VALID_S:
        raise Conflict("this reset was asked for over a minute ago; nothing was cleared")
    if reset.stop in safety.stops:
        up_to = min(up_to, safety.stops.index(reset.stop) + 1)
    elif reset.stop in clear.on_drivers:
        up_to = 0
    elif reset.stop is not None:
        raise Conflict(f"there is no stop {reset.stop[:80]!r}; nothing was cleared")

    events: list[SafetyEvent] = []
    for target in [reset.robot] if reset.robot else [*clear.fleet, EVERYTHING]:
        if safety.holding(target) > up_to:
            raise Conflict(f"a newer stop, {safety.stop_on(target)}, is latched; nothing was cleared")
        if safety.holding(target):
            events.append(StopCleared(target, up_to))
            safety = evolve(safety, events[-1], stamp)
    if 0 < safety.holding(EVERYTHING) <= up_to and not any(map(safety.holding, clear.fleet)):
        events.append(StopCleared(EVERYTHING, up_to))
    return events if reset.command in safety.carried_out else [*events, ResetCarriedOut(reset.command)]


def covers(before: Safety, reset: Reset, on_driver: str) -> bool:
    """Whether a reset that was allowed is also meant for the stop that a driver holds."""
    if on_driver in before.stops:
        return before.stops.index(on_driver) < before.resets[reset.command][0]
    # A driver's own latch, such as `power-on`, may have been set after the first time that this reset was sent.
    return reset.stop in (None, on_driver) and reset.command not in before.carried_out
