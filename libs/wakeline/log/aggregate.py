"""The I/O around the pure functions of an aggregate: load, decide, append, evolve."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any, Generic, TypeVar

import msgspec
from prometheus_client import Counter

from wakeline.bus.blobs import CHUNK_BYTES
from wakeline.bus.reader import follow, read
from wakeline.bus.streams import Stored, last_message
from wakeline.errors import Problem, TooLarge, Unavailable
from wakeline.log.commit import Commit, Stamp, link
from wakeline.log.store import Log
from wakeline.tasks import patiently

S = TypeVar("S")
E = TypeVar("E")
In = TypeVar("In")

MAX_COMMIT_BYTES = 2 * CHUNK_BYTES - 4096
"""NATS's default limit, less room for headers: going over would close the connection."""

_COMMITS = Counter("wakeline_commits", "Commits appended to the log", ["kind"])
_encode = msgspec.msgpack.Encoder().encode


class Kind(Generic[S, E]):
    """What the runtime needs to know of one kind of aggregate."""

    def __init__(self, name: str, events: Any, initial: Callable[[str], S], evolve: Callable[[S, E, Stamp], S]) -> None:
        self.name = name
        self.initial = initial
        self.evolve = evolve
        self.decode: Callable[[bytes], Commit[E]] = msgspec.msgpack.Decoder(Commit[events]).decode
        self.commits = _COMMITS.labels(name)


class Aggregate(Generic[S, E]):
    """One aggregate's state as of the last commit that this object has seen."""

    def __init__(self, log: Log, kind: Kind[S, E], id: str) -> None:
        self.state = kind.initial(id)
        self.sequence = 0
        self._log = log
        self._kind = kind
        self._stream, self._subject = log.locate(kind.name, id)
        self._head = b""
        self._lock = asyncio.Lock()

    @classmethod
    async def load(cls, log: Log, kind: Kind[S, E], id: str) -> "Aggregate[S, E]":
        aggregate = cls(log, kind, id)
        await aggregate.refresh()
        return aggregate

    async def refresh(self) -> list[Commit[E]]:
        """Replay what was committed since, and return it."""
        async with self._lock:
            return self._absorb(await self._unseen())

    async def follow(self) -> AsyncGenerator[list[Commit[E]], None]:
        """Replay commits as they come, for ever. While none come, an empty list does now and then."""
        async with aclosing(follow(self._log.wire, self._stream, self._subject, self.sequence)) as batches:
            async for batch in batches:
                async with self._lock:
                    commits = self._absorb(batch)
                yield commits

    async def apply(
        self, decide: Callable[[S, In, Stamp], Sequence[E]], given: In, actor: str, *, patient: bool = False
    ) -> Sequence[E]:
        """Decide and commit, deciding again on the newer state whenever another writer came first.

        Returns the events that this call committed. If the log is away, a patient call waits for it. Any other
        raises Unavailable, and its commit may have been stored.
        """
        async with self._lock:
            while True:
                stamp = Stamp(time.time(), actor)
                events = decide(self.state, given, stamp)
                if not events:
                    return events
                commit = Commit(self._head, os.urandom(8), stamp, self._log.redactor.message(list(events)))
                if await self._append(commit, patient):
                    self._kind.commits.inc()
                    return commit.events

    async def _append(self, commit: Commit[E], patient: bool) -> bool:
        data = _encode(commit)
        if len(data) > MAX_COMMIT_BYTES:
            raise TooLarge(f"a commit of {len(data)} bytes is over the limit of {MAX_COMMIT_BYTES}")

        async def send() -> bool:
            if sequence := await self._log.append(self._stream, self._subject, data, self.sequence):
                self._advance(commit, sequence, data)
                return True
            newer = self._absorb(await self._unseen())
            if not newer:
                raise Problem(f"{self._subject} ends before sequence {self.sequence}: the store lost commits")
            return newer[0].nonce == commit.nonce

        # An append with no answer is in doubt. Sending the same bytes again either stores them or finds them stored.
        return await (patiently(send) if patient else send())

    async def _unseen(self) -> list[Stored]:
        last = await last_message(self._log.wire, self._stream, self._subject)
        if last is None or last.sequence <= self.sequence:
            return []
        if self._kind.decode(last.data).previous == self._head:
            return [last]
        batches = read(self._log.wire, self._stream, self._subject, self.sequence)
        unseen = [stored async for batch in batches for stored in batch]
        if not unseen or unseen[-1].sequence < last.sequence:
            raise Unavailable(f"a read of {self._subject} was cut short")
        return unseen

    def _absorb(self, batch: list[Stored]) -> list[Commit[E]]:
        commits = []
        for stored in batch:
            if stored.sequence > self.sequence:
                commit = self._kind.decode(stored.data)
                if commit.previous != self._head:
                    raise Problem(f"the hash chain of {self._subject} breaks at sequence {stored.sequence}")
                self._advance(commit, stored.sequence, stored.data)
                commits.append(commit)
        return commits

    def _advance(self, commit: Commit[E], sequence: int, data: bytes) -> None:
        for event in commit.events:
            self.state = self._kind.evolve(self.state, event, commit.stamp)
        self.sequence = sequence
        self._head = link(data)
