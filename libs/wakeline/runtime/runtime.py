"""The connections and shared state that the services in one process use."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeVar

import msgspec
from nats.aio.client import Client

from wakeline.bus import Bus, Wire
from wakeline.domain.episode.settling import Settling
from wakeline.domain.presence import PRESENCE, ROLL_CALL, Presence
from wakeline.log import Aggregate, Kind, Log
from wakeline.log.gaps import record_gaps
from wakeline.redaction import Redactor
from wakeline.runtime.roster import ANNOUNCE_S, Roster
from wakeline.settings import Settings
from wakeline.tasks import Tasks

S = TypeVar("S")
E = TypeVar("E")


class Runtime:
    def __init__(self, settings: Settings, bus: Bus, log: Log, tasks: Tasks) -> None:
        self.settings = settings
        self.bus = bus
        self.log = log
        self.redactor = log.redactor
        self.tasks = tasks
        self.instance = secrets.token_hex(8)
        self.offers: dict[str, Presence] = {}
        """What each service here announces. A service may change its own."""
        self._roster: Roster | None = None
        self._settling: Settling | None = None
        self._mirrors: dict[str, Aggregate[Any, Any]] = {}
        self._reconnects = 0
        tasks.every(0.1, self._refresh_after_reconnect)

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, client: Client, redactor: Redactor) -> AsyncIterator["Runtime"]:
        tasks = Tasks()
        try:
            bus = Bus(Wire(client), redactor, tasks)
            await bus.start()
            log = await Log.open(bus.wire, redactor)
            tasks.every(0.2, lambda: record_gaps(log))
            yield cls(settings, bus, log, tasks)
        finally:
            await tasks.close()

    async def roster(self) -> Roster:
        if self._roster is None:
            self._roster = Roster()
            await self._roster.start(self.bus)
        return self._roster

    async def settling(self) -> Settling:
        if self._settling is None:
            self._settling = Settling(self.bus, self.log)
            await self._settling.start()
        return self._settling

    async def mirror(self, kind: Kind[S, E], id: str) -> Aggregate[S, E]:
        """An aggregate that follows the log by itself, for decisions that are made from memory."""

        async def keep_up(aggregate: Aggregate[S, E]) -> None:
            async for _ in aggregate.follow():
                pass

        if (key := f"{kind.name}.{id}") not in self._mirrors:
            self._mirrors[key] = await Aggregate.load(self.log, kind, id)
            self.tasks.spawn(keep_up(self._mirrors[key]))
        return self._mirrors[key]

    async def _refresh_after_reconnect(self) -> None:
        """A mirror's own consumer takes seconds to notice that it is gone."""
        if (reconnects := self.bus.wire.client.stats["reconnects"]) != self._reconnects:
            for mirror in list(self._mirrors.values()):
                await mirror.refresh()
            self._reconnects = reconnects

    @asynccontextmanager
    async def present(self, presence: Presence) -> AsyncIterator[None]:
        """Tell the other services that this one works, for as long as the block runs."""

        async def announce(_: None = None) -> None:
            await self.bus.broadcast(PRESENCE, self.offers[presence.service])

        self.offers[presence.service] = presence
        await self.bus.listen(ROLL_CALL, announce)
        await announce()
        self.tasks.every(ANNOUNCE_S, announce)
        try:
            yield
        finally:
            self.offers[presence.service] = msgspec.structs.replace(presence, leaving=True)
            await announce()


Service = Callable[[Runtime], AbstractAsyncContextManager[Presence]]
"""Entering starts the service and gives what it offers; leaving stops it."""
