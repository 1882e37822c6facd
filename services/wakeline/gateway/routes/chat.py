"""The operator's conversation."""

import base64
import binascii
import codecs
import re
from typing import Annotated, Any

import msgspec
from litestar import Response, post

from wakeline.domain.conversation import CHAT, ChatReply, Turn, shorten
from wakeline.domain.team import Role
from wakeline.errors import Invalid, Problem
from wakeline.gateway.call import MAX_MEDIA_BODY_BYTES, Call, Fields, Name
from wakeline.gateway.streaming import stream_or_answer

_DATA_URL = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,", re.IGNORECASE)


class ChatBody(Fields):
    message: str
    conversation_id: Name | None = None
    images: Annotated[list[str], msgspec.Meta(max_length=8)] = []
    camera: Name | None = None
    model: Name | None = None
    stream: bool = False


@post("/chat", status_code=200, request_max_body_size=MAX_MEDIA_BODY_BYTES, summary="Take a turn in a conversation")
async def chat(request: Call, data: ChatBody) -> Response[ChatReply]:
    if not data.message or data.message.isspace():
        raise Invalid("the message is empty")
    runtime, caller = request.gateway.runtime, request.user
    message, left_out = shorten(data.message, runtime.redactor)
    turn = Turn(
        request.new_id(),
        caller.name,
        caller.role.includes(Role.OPERATOR),
        data.conversation_id,
        message,
        left_out,
        tuple(map(_image, data.images)),
        data.camera,
        data.model,
        data.stream,
    )
    if not data.stream:
        return Response(await runtime.bus.call(CHAT, turn))
    text = codecs.getincrementaldecoder("utf-8")()

    def event(part: bytes | ChatReply | Problem) -> bytes:
        name: bytes
        body: Any
        if isinstance(part, bytes):
            name, body = b"delta", {"text": text.decode(part)}
        elif isinstance(part, Problem):
            name, body = b"error", {"status": part.status, "detail": str(part)}
        else:
            name, body = b"reply", part
        return b"event: %b\ndata: %b\n\n" % (name, msgspec.json.encode(body))

    return await stream_or_answer(
        runtime.bus.stream(CHAT, turn), lambda reply: Response(event(reply), media_type="text/event-stream"), event
    )


def _image(url: str) -> tuple[str, bytes]:
    head = _DATA_URL.match(url)
    try:
        if head:
            return head[1].lower(), base64.b64decode(url[head.end() :], validate=True)
    except (binascii.Error, ValueError):
        pass
    raise Invalid("an image is a URL of the form data:image/png;base64,... (or jpeg, gif or webp)")


ROUTES = [chat]
