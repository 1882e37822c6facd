"""Carry the emergency stop to the drivers, and clear it."""

import asyncio
from contextlib import suppress

from wakeline.domain.safety import EVERYTHING, HALTED, Halt, Reset, StopCleared, StopPressed, decide
from wakeline.errors import Conflict, NotFound, Unavailable, unknown
from wakeline.robotics.errors import Latched, RobotError
from wakeline.robots.fleet import Fleet, Member
from wakeline.runtime import Runtime
from wakeline.tools.latch import Latches

_RETRY_S = 0.05


class Stops:
    latches: Latches

    def __init__(self, runtime: Runtime, fleet: Fleet) -> None:
        self._runtime = runtime
        self._fleet = fleet
        self._halting: set[Halt] = set()

    async def start(self) -> None:
        self.latches = await Latches.watch(self._runtime, self._heard)
        self._runtime.tasks.every(1.0, self._keep_latched)

    async def reset(self, reset: Reset) -> None:
        if reset.robot is not None and reset.robot not in self._fleet:
            raise NotFound(unknown("robot", reset.robot, self._fleet))
        await self.latches.safety.refresh()
        members = [self._fleet[reset.robot]] if reset.robot else list(self._fleet.values())
        # Fixed now, so that a stop which is pressed meanwhile is not cleared along with the one that was meant.
        meant = {target: reset.stop or self.latches.stop_on(target) for target in (*self._fleet, EVERYTHING)}
        unreachable = []
        for member in members:
            try:
                await self._reset(member, reset, meant[member.id])
            except Latched as error:
                raise Conflict(str(error)) from error
            except RobotError as error:
                unreachable.append(str(error))
        if reset.robot is None or not any(map(self.latches.stop_on, self._fleet)):
            await self._clear(EVERYTHING, reset, meant[EVERYTHING])
        if unreachable:
            raise Unavailable(f"some robots stay latched: {'; '.join(unreachable)}")

    async def _reset(self, member: Member, reset: Reset, meant: str | None) -> None:
        on_driver = (await member.arm.status()).stop_id
        if reset.stop and on_driver and reset.stop not in (on_driver, self.latches.stop_on(member.id)):
            raise Conflict(f"stop {reset.stop} is not the one that is latched on {member.id}; {on_driver} is")
        await self._clear(member.id, reset, meant or on_driver)
        if on_driver and not self.latches.stop_on(member.id):
            await member.arm.reset(on_driver)

    async def _clear(self, target: str, reset: Reset, stop: str | None) -> None:
        if stop:
            await self.latches.safety.apply(decide, StopCleared(stop, target, reset.command), reset.actor)

    def _heard(self, stop: StopPressed) -> None:
        for id, member in self._fleet.items():
            halt = Halt(stop.id, id)
            if id in stop.targets and halt not in self._halting:
                self._halting.add(halt)
                self._runtime.tasks.spawn(self._halt(member, halt))

    async def _halt(self, member: Member, halt: Halt) -> None:
        try:
            while self.latches.stop_on(member.id):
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
                if self.latches.stop_on(id) and not (await member.arm.status()).stop_id:
                    await self.latches.safety.refresh()
                    if stop := self.latches.stop_on(id):
                        await member.arm.stop(stop)
