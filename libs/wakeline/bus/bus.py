"""Call, serve, broadcast and listen, in msgspec messages."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import msgspec
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from wakeline.bus.blobs import CHUNK_BYTES, Blobs
from wakeline.bus.channels import INTERRUPT, Endpoint, Topic
from wakeline.bus.streams import ensure_stream
from wakeline.bus.wire import PART, Wire
from wakeline.errors import Problem, Unavailable, problem
from wakeline.redaction import Redactor
from wakeline.tasks import Tasks

M = TypeVar("M")
R = TypeVar("R")
logger = logging.getLogger(__name__)

# A payload's first byte says what follows. An empty payload is a heartbeat.
_VALUE, _PROBLEM, _SPILLED = b"v", b"p", b"s"
_PARTS = "Parts"
_HEARTBEAT_S = 0.5
_RESEND_PAUSE_S = 0.1
_encode = msgspec.msgpack.Encoder().encode


class Undelivered(Unavailable):
    """No worker had the request, so it certainly did not happen."""


class _Caller:
    __slots__ = ("inbox", "parts")

    def __init__(self, inbox: str) -> None:
        self.inbox = inbox
        self.parts = 0


_caller: ContextVar[_Caller] = ContextVar("caller")


class Bus:
    def __init__(self, wire: Wire, redactor: Redactor, tasks: Tasks) -> None:
        self.wire = wire
        self._redactor = redactor
        self._tasks = tasks
        self._spill = Blobs(wire, "SPILL")
        self._answering: set[_Caller] = set()

    async def start(self) -> None:
        await self.wire.start(self._tasks)
        await ensure_stream(self.wire, self._spill.stream, f"{self._spill.prefix}.>", max_age=600 * 10**9)
        self._tasks.every(_HEARTBEAT_S, self._heartbeat)

    async def call(
        self, endpoint: Endpoint[M, R], request: M, *, to: str = "", patience_s: float = 0, attempts: int | None = None
    ) -> R:
        """Wait for the answer as long as its worker lives.

        With no worker, the request is sent again for `patience_s`, not counting time without NATS. An answer to any of
        the copies counts. `attempts` limits the copies that a worker may have had.
        """
        subject = endpoint.subject(to)
        give_up, sent, beats = None, 0, 0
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
                if give_up is None or reply.beats > beats or (patience_s and not self.wire.client.is_connected):
                    give_up, beats = time.monotonic() + patience_s, reply.beats
                if time.monotonic() >= give_up or (attempts and sent - reply.unsent >= attempts):
                    if sent > reply.unsent:
                        raise Unavailable(f"the service on {subject} took the request and went silent")
                    raise Undelivered(f"no service answers on {subject}")
                await asyncio.sleep(_RESEND_PAUSE_S)

    async def stream(
        self, endpoint: Endpoint[M, R], request: M, *, stop_as: str = ""
    ) -> AsyncGenerator[bytes | R, None]:
        """The parts that the worker sends ahead, then its answer. It raises if a part went missing.

        If the caller leaves first, the worker is told by an INTERRUPT with the id `stop_as`.
        """
        received, message = 0, None
        with self.wire.reply() as reply:
            reply.parts = parts = deque[bytes]()
            try:
                await self.wire.send(endpoint.subject(), await self._pack(request), reply.subject)
                while parts or not reply.future.done():
                    if parts:
                        received += 1
                        yield parts.popleft()
                    else:
                        await reply.changed()
                message = reply.future.result()
            finally:
                if message is None and stop_as:
                    self._tasks.spawn(self.broadcast(INTERRUPT, stop_as))
        if message is None:
            raise Unavailable(f"no service answers on {endpoint.subject()}")
        if received != int((message.headers or {}).get(_PARTS, 0)):
            raise Unavailable("a part of the answer was lost on its way")
        yield await self.unpack(endpoint.reply_decoder, message.data)

    async def send_part(self, part: bytes) -> None:
        """From inside a handler: send this ahead to a caller who used `stream`."""
        caller = _caller.get()
        for start in range(0, len(part), CHUNK_BYTES):
            caller.parts += 1
            with suppress(Unavailable):
                await self.wire.send(caller.inbox, PART + part[start : start + CHUNK_BYTES])

    async def serve(
        self, endpoint: Endpoint[M, R], handler: Callable[[M], Awaitable[R]], *, to: str = ""
    ) -> Subscription:
        """Answer requests concurrently, with heartbeats to each caller meanwhile."""

        async def answer(message: Msg) -> None:
            caller = _Caller(message.reply)
            _caller.set(caller)
            self._answering.add(caller)
            try:
                result: R | Exception = await handler(await self.unpack(endpoint.decoder, message.data))
            except Exception as error:
                result = error
            finally:
                self._answering.remove(caller)
            await self.respond(message.reply, result, {_PARTS: str(caller.parts)} if caller.parts else None)

        async def received(message: Msg) -> None:
            self._tasks.spawn(answer(message))

        return await self.wire.client.subscribe(endpoint.subject(to), queue="workers", cb=received)

    async def respond(self, inbox: str, result: object, headers: dict[str, str] | None = None) -> None:
        """Send a value or an exception to a caller. If NATS is away, the caller's own silence limit takes over."""
        with suppress(Unavailable):
            if not isinstance(result, Exception):
                return await self.wire.send(inbox, await self._pack(result), headers=headers)
            if not isinstance(result, Problem):
                logger.error("a request failed", exc_info=result)
                result = Problem("internal error; the service's log has the cause")
            await self.wire.send(
                inbox, _PROBLEM + _encode((result.status, self._redactor.text(str(result)))), headers=headers
            )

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
        for inbox in {caller.inbox for caller in self._answering}:
            await self.wire.send(inbox, b"")
