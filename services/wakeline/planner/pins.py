"""Prompts and tool lists, stored once under their hash and cached."""

from collections.abc import Hashable
from typing import TypeVar

from wakeline.log import Artifact, Log
from wakeline.planner.rules.toolbox import Toolbox
from wakeline.tasks import patiently

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_CACHED = 128


class Pins:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._stored: dict[str, Artifact] = {}
        self._bytes: dict[str, bytes] = {}
        self._toolboxes: dict[str, Toolbox] = {}

    async def store(self, json: str) -> Artifact:
        if (artifact := self._stored.get(json)) is None:
            artifact = remember(self._stored, json, await self._log.put_text(json, "application/json"))
        return artifact

    async def read(self, artifact: Artifact) -> bytes:
        if (data := self._bytes.get(artifact.sha256)) is None:
            data = remember(self._bytes, artifact.sha256, await patiently(lambda: self._log.get(artifact)))
        return data

    async def toolbox(self, artifact: Artifact) -> Toolbox:
        if (toolbox := self._toolboxes.get(artifact.sha256)) is None:
            toolbox = remember(self._toolboxes, artifact.sha256, Toolbox(await self.read(artifact)))
        return toolbox


def remember(cache: dict[K, V], key: K, value: V) -> V:
    if len(cache) >= _CACHED:
        del cache[next(iter(cache))]
    cache[key] = value
    return value
