"""Read a stream in order, through a short-lived consumer that keeps no state on disk."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import msgspec
import nats.errors
from nats.aio.msg import Msg

from wakeline.bus.streams import Stored
from wakeline.bus.wire import SILENCE_S, Wire
from wakeline.errors import Unavailable

_BATCH = 1024
_LIMITS = {"batch": _BATCH, "max_bytes": 8 << 20}
_PULL_NOW = msgspec.json.encode({**_LIMITS, "no_wait": True})
_PULL_AND_WAIT = msgspec.json.encode({**_LIMITS, "expires": 2 * 10**9})
_END_OF_PULL = ("404", "408", "409")


async def read(wire: Wire, stream: str, subject: str, after: int = 0) -> AsyncGenerator[list[Stored], None]:
    """The messages past sequence `after` that are there now, in batches."""
    async with aclosing(_consume(wire, stream, subject, after, wait=False)) as batches:
        async for batch in batches:
            yield batch


async def follow(wire: Wire, stream: str, subject: str, after: int = 0) -> AsyncGenerator[list[Stored], None]:
    """The messages past sequence `after`, for ever, with no gap or repeat across restarts of NATS.

    While there are none, an empty batch comes every two seconds.
    """
    while True:
        try:
            async with aclosing(_consume(wire, stream, subject, after, wait=True)) as batches:
                async for batch in batches:
                    after = batch[-1].sequence if batch else after
                    yield batch
        except Unavailable:
            await asyncio.sleep(0.2)


async def _consume(
    wire: Wire, stream: str, subject: str, after: int, *, wait: bool
) -> AsyncGenerator[list[Stored], None]:
    name = f"{stream}.{secrets.token_hex(8)}"
    config = {
        "name": name.partition(".")[2],
        "filter_subject": subject,
        "deliver_policy": "by_start_sequence",
        "opt_start_seq": after + 1,
        "ack_policy": "none",
        "mem_storage": True,
        "num_replicas": 1,
        "inactive_threshold": 30 * 10**9,
    }
    created = await wire.jetstream(f"CONSUMER.CREATE.{name}", {"stream_name": stream, "config": config})
    inbox = _Inbox(wire, wake_early=wait)
    subscription = await wire.client.subscribe(inbox.subject, cb=inbox.received)
    try:
        left = created["num_pending"]
        while wait or left > 0:
            if inbox.pulled:
                await inbox.pull(name, _PULL_AND_WAIT if wait else _PULL_NOW)
            batch = await inbox.take()
            if not batch and not wait:
                return
            left -= len(batch)
            yield batch
    finally:
        with suppress(Unavailable, nats.errors.Error):
            await subscription.unsubscribe()
            await wire.send(f"$JS.API.CONSUMER.DELETE.{name}", b"")


class _Inbox:
    """Collects the answers to one pull at a time, so a slow reader holds one batch at most."""

    def __init__(self, wire: Wire, *, wake_early: bool) -> None:
        self.subject = wire.client.new_inbox()
        self._wire = wire
        self._wake_early = wake_early
        self._arrived = asyncio.Event()
        self._batch: list[Stored] = []
        self._delivered = 0
        self._owed = 0
        self._broken = False

    @property
    def pulled(self) -> bool:
        return self._owed == 0 and not self._arrived.is_set()

    async def pull(self, consumer: str, request: bytes) -> None:
        self._owed = _BATCH
        await self._wire.send(f"$JS.API.CONSUMER.MSG.NEXT.{consumer}", request, self.subject)

    async def received(self, message: Msg) -> None:
        if message.reply:
            # $JS.ACK.<stream>.<consumer>.<deliveries>.<stream sequence>.<consumer sequence>.<time>.<pending>
            _, sequence, delivered, _, _ = message.reply.rsplit(".", 4)
            self._delivered += 1
            self._broken |= int(delivered) != self._delivered
            self._batch.append(Stored(message.subject, int(sequence), message.data))
            self._owed -= 1
        else:
            self._broken |= (message.headers or {}).get("Status") not in _END_OF_PULL
            self._owed = 0
        if self._wake_early or self._owed == 0:
            self._arrived.set()

    async def take(self) -> list[Stored]:
        try:
            async with asyncio.timeout(SILENCE_S):
                await self._arrived.wait()
        except TimeoutError:
            self._broken = True
        if self._broken:
            raise Unavailable("a read of the log was cut short")
        self._arrived.clear()
        batch, self._batch = self._batch, []
        return batch
