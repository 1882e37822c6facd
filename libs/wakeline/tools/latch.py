"""The emergency stop as a tool host sees it: latched the moment that it is heard, before it is in the log."""

from collections.abc import Callable

from wakeline.domain.safety import SAFETY, SAFETY_ID, STOP, Safety, SafetyEvent, StopPressed, decide
from wakeline.log import Aggregate
from wakeline.runtime import Runtime


class Latches:
    def __init__(self, runtime: Runtime, safety: Aggregate[Safety, SafetyEvent]) -> None:
        self.safety = safety
        self.on_stop: list[Callable[[StopPressed], None]] = []
        self._runtime = runtime
        self._unrecorded: dict[str, StopPressed] = {}

    @classmethod
    async def watch(cls, runtime: Runtime) -> "Latches":
        latches = cls(runtime, await runtime.mirror(SAFETY, SAFETY_ID))
        await runtime.bus.listen(STOP, latches._heard)
        await latches.safety.refresh()
        return latches

    def stop_on(self, target: str) -> str | None:
        for stop in reversed(self._unrecorded.values()):
            if target in stop.targets:
                return stop.id
        return self.safety.state.stop_on(target)

    async def _heard(self, stop: StopPressed) -> None:
        state = self.safety.state
        if stop.id not in state.stops and stop.id not in self._unrecorded:
            self._unrecorded[stop.id] = stop
            self._runtime.tasks.spawn(self._record(stop))
        elif stop.id in state.stops and not any(map(state.holding, stop.targets)):
            return  # A late repeat of a stop that has been reset.
        for listener in self.on_stop:
            listener(stop)

    async def _record(self, stop: StopPressed) -> None:
        await self.safety.apply(decide, stop, stop.by, patient=True)
        del self._unrecorded[stop.id]
