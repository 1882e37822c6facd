"""The few JetStream operations that Wakeline's stores are made of."""

import base64
from typing import Any

import msgspec

from wakeline.bus.wire import Wire
from wakeline.errors import Unavailable

_NO_SUCH_MESSAGE = 10037
_NO_SUCH_STREAM = 10059
_WRONG_LAST_SEQUENCE = (10071, 10164)


class WriteRefused(Unavailable):
    pass


class Stored(msgspec.Struct, frozen=True, gc=False):
    subject: str
    sequence: int
    data: bytes


class _ApiError(msgspec.Struct):
    err_code: int = 0
    description: str = ""


class _Ack(msgspec.Struct):
    seq: int = 0
    error: _ApiError | None = None


_decode_ack = msgspec.json.Decoder(_Ack).decode


async def ensure_stream(wire: Wire, name: str, subject: str, **config: Any) -> bool:
    """Create a stream unless it exists, and say whether it is new. An existing stream is never reconfigured."""
    if await wire.jetstream(f"STREAM.INFO.{name}", allow=_NO_SUCH_STREAM):
        return False
    await wire.jetstream(f"STREAM.CREATE.{name}", {"name": name, "subjects": [subject], "storage": "file", **config})
    return True


async def last_sequence(wire: Wire, stream: str) -> int:
    return int((await wire.jetstream(f"STREAM.INFO.{stream}"))["state"]["last_seq"])


async def store(wire: Wire, subject: str, data: bytes, after: int | None = None) -> int | None:
    """Store a message and return its sequence; None if the subject's last sequence is not `after` (0: it has none)."""
    headers = None if after is None else {"Nats-Expected-Last-Subject-Sequence": str(after)}
    ack = _decode_ack(await wire.request(subject, data, headers))
    if ack.error is None:
        return ack.seq
    if ack.error.err_code in _WRONG_LAST_SEQUENCE:
        return None
    raise WriteRefused(f"the store refused a write: {ack.error.description.rpartition(': ')[2]}")


async def last_message(wire: Wire, stream: str, subject: str) -> Stored | None:
    """Asks the stream's leader, since a direct get may read a stale replica."""
    answer = await wire.jetstream(f"STREAM.MSG.GET.{stream}", {"last_by_subj": subject}, allow=_NO_SUCH_MESSAGE)
    if not answer:
        return None
    message = answer["message"]
    return Stored(subject, message["seq"], base64.b64decode(message.get("data", "")))
