"""Keep a simulated cell on disk, as a real one outlives its controller."""

import asyncio
import logging
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from wakeline.sim.world import Snapshot

logger = logging.getLogger(__name__)


class Saved(msgspec.Struct, frozen=True):
    fence: int
    stop_id: str
    world: Snapshot


def load(path: Path) -> Saved | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Saved)
    except FileNotFoundError:
        return None


class Saver:
    """Writes the latest state in the background. A slow or full disk holds up only those who await `flush`."""

    def __init__(self, path: Path | None, current: Callable[[], Saved]) -> None:
        self._path, self._current = path, current
        self._changed = False
        self._writer: asyncio.Task[None] | None = None

    def changed(self) -> None:
        self._changed = True
        if self._path and (self._writer is None or self._writer.done()):
            self._writer = asyncio.create_task(self._catch_up(self._path))

    async def flush(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])

    async def _catch_up(self, path: Path) -> None:
        while self._changed:
            self._changed = False
            try:
                await asyncio.to_thread(_write, path, self._current())
            except OSError as error:
                logger.warning("cannot save the simulated cell to %s, so a restart would rewind it: %s", path, error)


def _write(path: Path, saved: Saved) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(msgspec.msgpack.encode(saved))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
