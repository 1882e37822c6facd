"""Carry the emergency stop to the drivers, and clear it."""

import asyncio
from contextlib import suppress

from wakeline.domain.safety import HALTED, Halt, Reset, StopPressed
from wakeline.errors import NotFound, unknown
from wakeline.robotics.errors import RobotError
from wakeline.robots.fleet import Fleet, Member
from wakeline.robots.resets import Clear, covers, decide
from wakeline.runtime import Runtime
from wakeline.tools.latch import Latches

_RETRY_S = 0.05


class Stops:
    def __init__(self, runtime: Runtime, fleet: Fleet, latches: Latches) -> None:
        self._runtime = runtime
        self._fleet = fleet
        self._latches = latches
        self._halting: set[Halt] = set()
        latches.on_stop.append(self._heard)
        runtime.tasks.every(1.0, self._keep_latched)

    async def reset(self, reset: Reset) -> None:
        """A driver that can't be reached keeps its own latch, and needs another reset when it is back."""
        if reset.robot is not None and reset.robot not in self._fleet:
            raise NotFound(unknown("robot", reset.robot, self._fleet))
        members = [self._fleet[reset.robot]] if reset.robot else list(self._fleet.values())
        # Read first: a stop that reaches a driver after this has another id, and the driver will not clear it.
        held = await asyncio.gather(*(member.latch() for member in members))
        await self._latches.safety.refresh()
        before = self._latches.safety.state
        clear = Clear(reset, tuple(self._fleet), frozenset(filter(None, held)))
        await self._latches.safety.apply(decide, clear, reset.actor)
        for member, stop in zip(members, held, strict=True):
            if stop and covers(before, reset, stop) and not self._latches.stop_on(member.id):
                with suppress(RobotError):
                    await member.arm.reset(stop)

    def _heard(self, stop: StopPressed) -> None:
        for id, member in self._fleet.items():
            halt = Halt(stop.id, id)
            if id in stop.targets and halt not in self._halting:
                self._halting.add(halt)
                self._runtime.tasks.spawn(self._halt(member, halt))

    async def _halt(self, member: Member, halt: Halt) -> None:
        try:
            while self._latches.stop_on(member.id):
                with suppress(RobotError):
                    await member.arm.stop(halt.stop)
                    return await self._runtime.bus.broadcast(HALTED, halt)
                await asyncio.sleep(_RETRY_S)
        finally:
            self._halting.discard(halt)

    async def _keep_latched(self) -> None:
        """For a stop that was pressed while this service, or a driver, was away."""
        for id, member in self._fleet.items():
            with suppress(RobotError):
                if self._latches.stop_on(id) and not (await member.arm.status()).stop_id:
                    await self._latches.safety.refresh()
                    if stop := self._latches.stop_on(id):
                        await member.arm.stop(stop)
