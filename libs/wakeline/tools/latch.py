"""The emergency stop as a tool host sees it: latched the moment that it is heard, before it is in the log."""

from collections.abc import Callable

from wakeline.domain.calls import CallStatus, StopReason
from wakeline.domain.safety import SAFETY, SAFETY_ID, STOP, Safety, SafetyEvent, StopPressed, decide
from wakeline.log import Aggregate
from wakeline.runtime import Runtime
from wakeline.tools.sdk import ToolError


def stopped(*, began: bool) -> ToolError:
    if began:
        return ToolError(
            "the emergency stop interrupted it", status=CallStatus.CANCELLED, ends=StopReason.EMERGENCY_STOP
        )
    return ToolError(
        "the emergency stop is latched, so nothing moves until an admin resets it", ends=StopReason.EMERGENCY_STOP
    )


class Latches:
    def __init__(
        self, runtime: Runtime, safety: Aggregate[Safety, SafetyEvent], on_stop: Callable[[StopPressed], None]
    ) -> None:
        self.safety = safety
        self._runtime = runtime
        self._on_stop = on_stop
        self._unrecorded: dict[str, StopPressed] = {}

    @classmethod
    async def watch(cls, runtime: Runtime, on_stop: Callable[[StopPressed], None]) -> "Latches":
        latches = cls(runtime, await runtime.mirror(SAFETY, SAFETY_ID), on_stop)
        await runtime.bus.listen(STOP, latches._heard)
        await latches.safety.refresh()
        return latches

    def stop_on(self, target: str) -> str | None:
        for stop in reversed(self._unrecorded.values()):
            if target in stop.targets:
                return stop.id
        return self.safety.state.latched.get(target)

    async def _heard(self, stop: StopPressed) -> None:
        state = self.safety.state
        if stop.id not in state.stops and stop.id not in self._unrecorded:
            self._unrecorded[stop.id] = stop
            self._runtime.tasks.spawn(self._record(stop))
        elif stop.id in state.stops and not any(map(state.latched.get, stop.targets)):
            return  # A late repeat of a stop that has been reset.
        self._on_stop(stop)

    async def _record(self, stop: StopPressed) -> None:
        await self.safety.apply(decide, stop, stop.by, patient=True)
        del self._unrecorded[stop.id]
