"""Bytes over one NATS connection. A request fails on silence, not after a fixed time, so slow work is waited for."""

import asyncio
import itertools
import time
from collections import deque
from typing import Any

import msgspec
import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from wakeline.errors import Unavailable
from wakeline.tasks import Tasks

SILENCE_S = 3.0
"""A worker that sends no heartbeat for this long is taken to be gone."""

PART = b"+"
"""Starts a part of an answer, which comes ahead of the answer itself."""

_SWEEP_S = 0.25


class Reply:
    """An inbox for one answer. `heard` gives the message, or None on silence or when nobody listens."""

    __slots__ = ("_changed", "_open", "beats", "deadline", "future", "parts", "silence_s", "subject", "unsent")

    def __init__(self, subject: str, silence_s: float, open_replies: dict[str, "Reply"]) -> None:
        self.subject = subject
        self.silence_s = silence_s
        self.deadline = time.monotonic() + silence_s
        self.future: asyncio.Future[Msg | None] = asyncio.get_running_loop().create_future()
        self.beats = 0
        self.unsent = 0
        """How many requests for this inbox the server bounced, as it had no listener for them."""
        self.parts: deque[bytes] | None = None
        self._changed: asyncio.Future[None] | None = None
        self._open = open_replies

    def __enter__(self) -> "Reply":
        self._open[self.subject] = self
        return self

    def __exit__(self, *_: object) -> None:
        del self._open[self.subject]

    def finish(self, message: Msg | None) -> None:
        self.future.set_result(message)
        self.wake()

    def wake(self) -> None:
        if self._changed and not self._changed.done():
            self._changed.set_result(None)

    async def changed(self) -> None:
        """Wait for a part, or for the end."""
        self._changed = asyncio.get_running_loop().create_future()
        await self._changed

    async def heard(self) -> Msg | None:
        message = await self.future
        if message is None:
            self.future = asyncio.get_running_loop().create_future()
            self.deadline = time.monotonic() + self.silence_s
        return message


class Wire:
    """One inbox and one sweeper serve all requests, where `Client.request` sets a timer and draws a token for each."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._inbox = client.new_inbox()
        self._numbers = itertools.count()
        self._open: dict[str, Reply] = {}

    async def start(self, tasks: Tasks) -> None:
        await self.client.subscribe(f"{self._inbox}.*", cb=self._received)
        tasks.every(_SWEEP_S, self._sweep)

    def reply(self, silence_s: float = SILENCE_S) -> Reply:
        return Reply(f"{self._inbox}.{next(self._numbers)}", silence_s, self._open)

    async def send(self, subject: str, payload: bytes, reply: str = "", headers: dict[str, str] | None = None) -> None:
        # The client would buffer this and deliver it after a reconnect, however late that is.
        if not self.client.is_connected:
            raise Unavailable("NATS is not reachable")
        try:
            await self.client.publish(subject, payload, reply, headers)
        except nats.errors.Error as error:
            raise Unavailable(f"NATS refused a message: {error}") from error

    async def request(self, subject: str, payload: bytes = b"", headers: dict[str, str] | None = None) -> bytes:
        with self.reply() as reply:
            await self.send(subject, payload, reply.subject, headers)
            if (message := await reply.future) is None:
                raise Unavailable(f"no answer on {subject}")
            return message.data

    async def jetstream(self, operation: str, body: object = None, *, allow: int = 0) -> dict[str, Any]:
        """Call the JetStream API. The error code `allow` gives an empty result; any other raises."""
        payload = b"" if body is None else msgspec.json.encode(body)
        answer: dict[str, Any] = msgspec.json.decode(await self.request(f"$JS.API.{operation}", payload))
        if error := answer.get("error"):
            if error.get("err_code") == allow:
                return {}
            raise Unavailable(f"JetStream: {error['description']}")
        return answer

    async def _received(self, message: Msg) -> None:
        reply = self._open.get(message.subject)
        if reply is None or reply.future.done():
            return
        if reply.parts is not None and message.data.startswith(PART):
            reply.deadline = time.monotonic() + reply.silence_s
            reply.parts.append(message.data[1:])
            reply.wake()
        elif message.data:
            reply.finish(message)
        elif message.headers:  # the server's "no responders"
            reply.unsent += 1
            reply.finish(None)
        else:  # a heartbeat
            reply.beats += 1
            reply.deadline = time.monotonic() + reply.silence_s

    async def _sweep(self) -> None:
        now = time.monotonic()
        for reply in self._open.values():
            if reply.deadline < now and not reply.future.done():
                reply.finish(None)
