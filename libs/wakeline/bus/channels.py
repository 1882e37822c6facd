"""A channel is a subject together with the types that travel on it."""

from typing import Any, Generic, TypeVar

import msgspec

M = TypeVar("M")
R = TypeVar("R")


class Topic(Generic[M]):
    """A broadcast: every listener gets each message, and nobody answers."""

    def __init__(self, subject: str, message: Any) -> None:
        self._subject = subject
        self.decoder: msgspec.msgpack.Decoder[M] = msgspec.msgpack.Decoder(message)

    def subject(self, to: str = "") -> str:
        return f"{self._subject}.{to}" if to else self._subject


class Endpoint(Topic[M], Generic[M, R]):
    """A request: one member of the queue group takes it and answers."""

    def __init__(self, subject: str, request: Any, reply: Any) -> None:
        super().__init__(subject, request)
        self.reply_decoder: msgspec.msgpack.Decoder[R] = msgspec.msgpack.Decoder(reply)


INTERRUPT = Topic[str]("interrupt", str)
"""The id of a model request or a tool call that is to stop."""
