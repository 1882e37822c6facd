"""The latch, fence and watchdog that every driver keeps for each of its robots."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from wakeline.robotics.errors import Fenced, Latched, MotionHalted, MotionRefused, RobotError

T = TypeVar("T")

POWER_ON = "power-on"
WATCHDOG_S = 1.0


class Permit:
    """Leave to move, until it is revoked or goes unfed for too long."""

    def __init__(self, watchdog_s: float) -> None:
        self._watchdog_s = watchdog_s
        self._revoked = threading.Event()
        self.reason: RobotError | None = None
        self.feed()

    def feed(self) -> None:
        self._deadline = time.monotonic() + self._watchdog_s

    def revoke(self, reason: RobotError) -> None:
        self.reason = self.reason or reason
        self._revoked.set()

    def check(self, wait_s: float = 0.0) -> None:
        """Raise the reason to halt, if there is one now or within `wait_s`. Call it before each control step."""
        if wait_s > 0:
            self._revoked.wait(wait_s)
        # The control thread keeps the watchdog itself, so that it works even if the event loop is stuck.
        if time.monotonic() > self._deadline:
            self.revoke(MotionHalted(f"the driver halted: no heartbeat for {self._watchdog_s:g} s"))
        if self.reason:
            raise self.reason


class Interlock:
    """Decides whether one robot may move. Use it from one event loop, which is what makes its checks atomic.

    It starts latched, as hardware must; a simulator passes `stop_id=""`. `on_change` is called when the fence or
    the latch changes, and must not block.
    """

    def __init__(
        self,
        *,
        stop_id: str = POWER_ON,
        fence: int = 0,
        watchdog_s: float = WATCHDOG_S,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.stop_id = stop_id
        self.fence = fence
        self._watchdog_s = watchdog_s
        self._on_change = on_change
        # A thread of its own, so that a halt never queues behind other work.
        self._thread = ThreadPoolExecutor(1, "motion")
        self._motion: tuple[Permit, asyncio.Future[Any]] | None = None

    @property
    def moving(self) -> bool:
        return self._motion is not None and not self._motion[1].done()

    async def heartbeat(self, fence: int) -> None:
        """Feed the watchdog if `fence` is current. A higher one takes over, once any older motion has halted."""
        if fence > self.fence:
            self.fence = fence
            self._on_change()
            await self._halt(Fenced(f"halted: a controller with fence {fence} took the robot over"))
        elif fence == self.fence and self._motion:
            self._motion[0].feed()
            if self._motion[0].reason:
                await asyncio.wait([self._motion[1]])

    async def stop(self, stop_id: str) -> None:
        """Latch, and return once the robot has halted."""
        if not stop_id:
            raise ValueError("a stop needs an id, for its reset to name")
        self.stop_id = stop_id
        try:
            await self._halt(Latched(f"halted by the emergency stop {stop_id}; a person must reset it"))
        finally:
            self._on_change()

    def reset(self, stop_id: str) -> None:
        if not self.stop_id:
            raise MotionRefused(f"there is no stop {stop_id!r} to reset: the robot is not latched")
        if stop_id != self.stop_id:
            raise Latched(f"the robot is latched by the stop {self.stop_id}, not {stop_id!r}")
        self.stop_id = ""
        self._on_change()

    def require_idle(self, fence: int) -> None:
        """Raise unless `fence` is current and nothing moves."""
        if fence != self.fence:
            raise Fenced(f"fence {fence} is out of date: the robot's is {self.fence}")
        if self.moving:
            raise MotionRefused("the robot is busy with another motion; wait for it to end")

    async def run(self, fence: int, control: Callable[[Permit], T]) -> T:
        """Run `control` in the robot's thread. When its permit raises, it must halt the robot and let that through."""
        if fence > self.fence:
            await self.heartbeat(fence)
        if self.stop_id:
            raise Latched(f"the emergency stop {self.stop_id} is latched; a person must reset it")
        self.require_idle(fence)
        permit = Permit(self._watchdog_s)
        motion = asyncio.get_running_loop().run_in_executor(self._thread, control, permit)
        self._motion = permit, motion
        try:
            await asyncio.wait([motion])
        except asyncio.CancelledError:
            permit.revoke(MotionHalted("the motion was cancelled"))
            motion.add_done_callback(lambda ended: ended.exception())
            await asyncio.wait([motion])
            raise
        return motion.result()

    async def close(self) -> None:
        await self._halt(MotionHalted("halted: the driver is shutting down"))
        self._thread.shutdown(wait=False)

    async def _halt(self, reason: RobotError) -> None:
        if self._motion and self.moving:
            permit, motion = self._motion
            permit.revoke(reason)
            await asyncio.wait([motion])
