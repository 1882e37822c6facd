"""Background tasks that have an owner."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Executor
from typing import Any, TypeVar

from wakeline.errors import Unavailable

T = TypeVar("T")
logger = logging.getLogger(__name__)


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try again for as long as what is needed is unavailable."""
    pause_s = 0.05
    while True:
        try:
            return await attempt()
        except Unavailable:
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, 0.5)


async def call_anything(function: Callable[..., Any], threads: Executor | None, /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, be it `def`, `async def`, or an async one behind a plain decorator."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)

    def call() -> Any:
        try:
            return function(*args, **kwargs)
        except StopIteration as error:  # A future can't carry it, and would never finish.
            raise RuntimeError("it raised StopIteration") from error

    result = await asyncio.get_running_loop().run_in_executor(threads, call)
    return await result if inspect.isawaitable(result) else result


class Tasks:
    """Unlike a TaskGroup, one task's failure is logged and leaves the others running."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.get_running_loop().create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def every(self, interval_s: float, work: Callable[[], Awaitable[None]]) -> None:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(interval_s)
                try:
                    await work()
                except Unavailable:
                    continue
                except Exception:
                    logger.exception("a periodic task failed")

        self.spawn(repeat())

    async def close(self, grace_s: float = 0) -> None:
        if grace_s and self._running:
            await asyncio.wait(self._running, timeout=grace_s)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("a task failed: %s", error, exc_info=None if isinstance(error, Unavailable) else error)
