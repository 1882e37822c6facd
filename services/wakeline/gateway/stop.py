"""The emergency stop: broadcast until every robot has confirmed, and recorded alongside."""

import asyncio
import secrets
import time
from contextlib import suppress

import msgspec

from wakeline.domain.safety import HALTED, STOP, Halt, RobotsHalted, Safety, SafetyEvent, StopPressed, decide
from wakeline.log import Aggregate
from wakeline.runtime import Runtime

_REPEAT_S = 0.1
_PATIENCE_S = 2.0


class Stopped(msgspec.Struct):
    stop_id: str
    halted: list[str]
    not_confirmed: list[str]
    recorded: bool


class StopButton:
    def __init__(self, runtime: Runtime, safety: Aggregate[Safety, SafetyEvent]) -> None:
        self._runtime = runtime
        self._safety = safety
        self._open: dict[str, tuple[set[str], asyncio.Event]] = {}

    async def start(self) -> None:
        await self._runtime.bus.listen(HALTED, self._heard)

    async def press(self, robots: list[str], also: list[str], actor: str) -> Stopped:
        stop = StopPressed(f"stop_{secrets.token_hex(6)}", (*robots, *also), actor)
        moving, all_halted = self._open[stop.id] = set(robots), asyncio.Event()
        deadline = time.monotonic() + _PATIENCE_S
        try:
            await self._runtime.bus.broadcast(STOP, stop)
            # These outlive the request: a stop that can't be recorded now takes hold as soon as it can be.
            recording = [self._runtime.tasks.spawn(self._safety.apply(decide, stop, actor, patient=True))]
            while moving and time.monotonic() < deadline:
                with suppress(TimeoutError):
                    await asyncio.wait_for(all_halted.wait(), _REPEAT_S)
                if moving:
                    await self._runtime.bus.broadcast(STOP, stop)
        finally:
            del self._open[stop.id]
        halted = [robot for robot in robots if robot not in moving]
        confirmed = RobotsHalted(stop.id, tuple(halted))
        recording.append(self._runtime.tasks.spawn(self._safety.apply(decide, confirmed, actor, patient=True)))
        done, late = await asyncio.wait(recording, timeout=_PATIENCE_S / 2)
        return Stopped(stop.id, halted, sorted(moving), not late and not any(task.exception() for task in done))

    async def _heard(self, halt: Halt) -> None:
        if halt.stop in self._open:
            moving, all_halted = self._open[halt.stop]
            moving.discard(halt.robot)
            if not moving:
                all_halted.set()
