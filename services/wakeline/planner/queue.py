"""Take commands from the durable queue, and keep hold of them with heartbeats."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
from nats.aio.msg import Msg

from wakeline.bus import Wire
from wakeline.domain.episode.commands import QUEUE, Ticket, ensure_queue
from wakeline.errors import Unavailable
from wakeline.tasks import Tasks

logger = logging.getLogger(__name__)

TAKEOVER_S = 4
"""A ticket with no heartbeat for this long goes to another planner."""
_HEARTBEAT_S = 1.0
_CONSUMER = f"{QUEUE}.planner"
_BATCH = 64
# A pull expires soon, so that a paused planner is not handed work for long.
_PULL = msgspec.json.encode({"batch": _BATCH, "expires": 10**9})
_PULL_OVERDUE_S = 1.5
_decode = msgspec.msgpack.Decoder(Ticket).decode


class Done(msgspec.Struct, frozen=True):
    """The ticket is used up, or is to come back after a while."""

    again_after_s: float | None = None


class Queue:
    def __init__(self, wire: Wire, handle: Callable[[Ticket], Awaitable[Done | None]]) -> None:
        """When `handle` gives None or raises, the ticket is let go without a word, as another planner may hold it."""
        self._wire = wire
        self._handle = handle
        self._tasks = Tasks()
        self._inbox = wire.client.new_inbox()
        self._held: set[str] = set()
        self._owed = 0
        self._pulled_at = 0.0

    async def start(self) -> None:
        await ensure_queue(self._wire)
        config = {
            "durable_name": "planner",
            "ack_policy": "explicit",
            "ack_wait": TAKEOVER_S * 10**9,
            "max_ack_pending": -1,
        }
        await self._wire.jetstream(f"CONSUMER.CREATE.{_CONSUMER}", {"stream_name": QUEUE, "config": config})
        self._subscription = await self._wire.client.subscribe(self._inbox, cb=self._received)
        self._tasks.every(_HEARTBEAT_S, self._heartbeat)
        self._tasks.every(0.2, self._pull_if_overdue)
        await self._pull()

    async def stop(self) -> None:
        """Hand every held ticket back, so that another planner takes over at once."""
        await self._subscription.unsubscribe()
        held = list(self._held)
        await self._tasks.close()
        with suppress(Unavailable):
            for receipt in held:
                await self._wire.send(receipt, b"-NAK")

    async def _received(self, message: Msg) -> None:
        if message.reply:
            self._owed -= 1
            self._tasks.spawn(self._hold(message.reply, message.data))
        elif (message.headers or {}).get("Status") == "408":
            self._owed = 0
        else:
            return
        if self._owed <= 0:
            with suppress(Unavailable):
                await self._pull()

    async def _hold(self, receipt: str, data: bytes) -> None:
        try:
            ticket = _decode(data)
        except msgspec.DecodeError as error:
            logger.error("dropped a command that can't be read: %s", error)
            return await self._wire.send(receipt, b"+TERM")
        self._held.add(receipt)
        try:
            done = await self._handle(ticket)
            if done and done.again_after_s is None:
                await self._wire.send(receipt, b"+ACK")
            elif done and done.again_after_s is not None:
                await self._wire.send(receipt, b'-NAK {"delay": %d}' % max(1, done.again_after_s * 1e9))
        except Unavailable:
            pass
        finally:
            self._held.discard(receipt)
        return None

    async def _pull(self) -> None:
        await self._wire.send(f"$JS.API.CONSUMER.MSG.NEXT.{_CONSUMER}", _PULL, self._inbox)
        self._owed, self._pulled_at = _BATCH, time.monotonic()

    async def _pull_if_overdue(self) -> None:
        if time.monotonic() - self._pulled_at > _PULL_OVERDUE_S:
            await self._pull()

    async def _heartbeat(self) -> None:
        for receipt in list(self._held):
            await self._wire.send(receipt, b"+WPI")
