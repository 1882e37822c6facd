"""Call, serve, broadcast and listen, in msgspec messages."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from wakeline.bus.blobs import CHUNK_BYTES, Blobs
from wakeline.bus.channels import Endpoint, Topic
from wakeline.bus.streams import ensure_stream
from wakeline.bus.wire import Wire
from wakeline.errors import Problem, Unavailable, problem
from wakeline.redaction import Redactor
from wakeline.tasks import Tasks

M = TypeVar("M")
R = TypeVar("R")
logger = logging.getLogger(__name__)

# A payload's first byte says what follows. An empty payload is a heartbeat.
_VALUE, _PROBLEM, _SPILLED = b"v", b"p", b"s"
_HEARTBEAT_S = 0.5
_RESEND_PAUSE_S = 0.1
_encode = msgspec.msgpack.Encoder().encode


class Undelivered(Unavailable):
    """No worker had the request, so it certainly did not happen."""


class Bus:
    def __init__(self, wire: Wire, redactor: Redactor, tasks: Tasks) -> None:
        self.wire = wire
        self._redactor = redactor
        self._tasks = tasks
        self._spill = Blobs(wire, "SPILL")
        self._answering: dict[object, str] = {}

    async def start(self) -> None:
        await self.wire.start(self._tasks)
        await ensure_stream(self.wire, self._spill.stream, f"{self._spill.prefix}.>", max_age=600 * 10**9)
        self._tasks.every(_HEARTBEAT_S, self._heartbeat)

    async def call(
        self, endpoint: Endpoint[M, R], request: M, *, to: str = "", patience_s: float = 0, repeat: bool = True
    ) -> R:
        """Wait for the answer as long as its worker lives.

        With no worker, the request is sent again for `patience_s`. An answer to any of the copies counts.
        Without `repeat`, it is sent again only while it is certain that no worker has had it.
        """
        subject = endpoint.subject(to)
        give_up, sent = None, 0
        with self.wire.reply() as reply:
            while True:
                try:
                    if not reply.future.done():
                        await self.wire.send(subject, await self._pack(request), reply.subject)
                        sent += 1
                    message = await reply.heard()
                except Unavailable:
                    message = None
                if message is not None:
                    return await self.unpack(endpoint.reply_decoder, message.data)
                give_up = give_up or time.monotonic() + patience_s
                if time.monotonic() >= give_up or (not repeat and sent > reply.unsent):
                    raise (Unavailable if sent > reply.unsent else Undelivered)(f"no service answers on {subject}")
                await asyncio.sleep(_RESEND_PAUSE_S)

    async def serve(
        self, endpoint: Endpoint[M, R], handler: Callable[[M], Awaitable[R]], *, to: str = ""
    ) -> Subscription:
        """Answer requests concurrently, with heartbeats to each caller meanwhile."""

        async def answer(message: Msg) -> None:
            key = object()
            self._answering[key] = message.reply
            try:
                result: R | Exception = await handler(await self.unpack(endpoint.decoder, message.data))
            except Exception as error:
                result = error
            finally:
                del self._answering[key]
            await self.respond(message.reply, result)

        async def received(message: Msg) -> None:
            self._tasks.spawn(answer(message))

        return await self.wire.client.subscribe(endpoint.subject(to), queue="workers", cb=received)

    async def respond(self, inbox: str, result: object) -> None:
        """Send a value or an exception to a caller. If NATS is away, the caller's own silence limit takes over."""
        with suppress(Unavailable):
            if not isinstance(result, Exception):
                return await self.wire.send(inbox, await self._pack(result))
            if not isinstance(result, Problem):
                logger.error("a request failed", exc_info=result)
                result = Problem("internal error; the service's log has the cause")
            await self.wire.send(inbox, _PROBLEM + _encode((result.status, self._redactor.text(str(result)))))

    async def broadcast(self, topic: Topic[M], message: M, *, to: str = "") -> None:
        """At most once: no listener may depend on a broadcast for being right."""
        with suppress(Unavailable):
            await self.wire.send(topic.subject(to), await self._pack(message))

    async def listen(self, topic: Topic[M], handler: Callable[[M], Awaitable[None]], *, to: str = "") -> Subscription:
        """Messages are handled one at a time, in order."""

        async def received(message: Msg) -> None:
            await handler(await self.unpack(topic.decoder, message.data))

        return await self.wire.client.subscribe(topic.subject(to), cb=received)

    async def unpack(self, decoder: msgspec.msgpack.Decoder[R], payload: bytes) -> R:
        form, body = payload[:1], memoryview(payload)[1:]
        if form == _VALUE:
            return decoder.decode(body)
        if form == _SPILLED:
            return decoder.decode(await self._spill.get(str(body, "ascii")))
        raise problem(*msgspec.msgpack.decode(body))

    async def _pack(self, message: Any) -> bytes:
        body = _encode(message)
        if len(body) <= CHUNK_BYTES:
            return _VALUE + body
        return _SPILLED + (await self._spill.put(body)).encode()

    async def _heartbeat(self) -> None:
        for inbox in set(self._answering.values()):
            await self.wire.send(inbox, b"")
