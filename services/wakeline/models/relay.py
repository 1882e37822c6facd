"""The OpenAI-compatible route: a caller's own request goes through, and the provider's own reply comes back."""

import math
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import msgspec

from wakeline.domain.models import IMAGE_TOKENS, Relayed, estimate_tokens, openai_error
from wakeline.domain.tiers import AUTO, tier_for
from wakeline.errors import Malformed
from wakeline.models.dispatch import Job, JobFailed
from wakeline.models.meter import BadReply, Meter, ReportedUsage
from wakeline.redaction import Redactor

DONE = b"data: [DONE]\n\n"
_ATTACHED_BYTES_A_TOKEN = 50
_Limit = Annotated[int, msgspec.Meta(ge=1, le=10**9)]


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""
    image_url: msgspec.Raw = msgspec.Raw()
    file: msgspec.Raw = msgspec.Raw()
    input_audio: msgspec.Raw = msgspec.Raw()


class _Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None


class _Request(msgspec.Struct):
    """The fields that Wakeline reads. All others pass through."""

    messages: Annotated[list[_Message], msgspec.Meta(min_length=1)]
    model: Annotated[str, msgspec.Meta(min_length=1, max_length=200)] = AUTO
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    tools: list[msgspec.Raw] | None = None
    max_tokens: _Limit | None = None
    max_completion_tokens: _Limit | None = None
    n: Annotated[int, msgspec.Meta(ge=1, le=128)] | None = None


class _Choice(msgspec.Struct):
    delta: dict[str, Any] | None = None
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: ReportedUsage | None = None
    error: Any = None


_decode_request = msgspec.json.Decoder(_Request).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_reply = msgspec.json.Decoder(_Reply).decode


class Passage(Meter):
    """Passes one attempt's reply on: whole, or as events if the caller asked for a stream."""

    def __init__(self, redactor: Redactor, send: Callable[[bytes], Awaitable[None]] | None, wants_usage: bool) -> None:
        super().__init__()
        self.body = b""
        self._redactor = redactor
        self._send = send
        self._wants_usage = wants_usage

    async def feed(self, json: bytes, *, whole: bool) -> None:
        reply = self.parse(_decode_reply, json)
        self.note(reply.usage, reply.error)
        if whole and not reply.choices:
            raise BadReply("its reply has no choices")
        for choice in reply.choices or ():
            self.finish_reason = choice.finish_reason or self.finish_reason
            self.output_bytes += sum(
                len(str(value)) for key, value in (choice.delta or {}).items() if value and key != "role"
            )
        self.output_bytes += len(json) if whole else 0
        json = self._redactor.known(json)
        if self._send is None:
            if not whole:
                raise BadReply("it sent a stream, which was not asked for")
            self.body = json
        elif reply.choices or self._wants_usage or not reply.usage:
            chunks = self.parse(self._as_chunks, json) if whole else [json]
            self.begun = True
            await self._send(b"".join(b"data: %b\n\n" % chunk for chunk in chunks))

    def _as_chunks(self, json: bytes) -> list[bytes]:
        """For a provider that is not asked to stream."""
        whole = msgspec.json.decode(json) | {"object": "chat.completion.chunk"}
        usage = whole.pop("usage", None)
        for choice in whole["choices"]:
            choice["delta"] = choice.pop("message", None) or {}
            for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
                call["index"] = index
        chunks = [whole, *([whole | {"choices": [], "usage": usage}] if self._wants_usage else [])]
        return [msgspec.json.encode(chunk) for chunk in chunks]


def job_for(body: bytes, actor: str, redactor: Redactor, send: Callable[[bytes], Awaitable[None]]) -> Job[Passage]:
    body = redactor.known(body).removeprefix(b"\xef\xbb\xbf")
    try:
        request = _decode_request(body)
        fields: dict[str, Any] = _decode_fields(body)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"bad request body: {error}") from None
    fields.pop("stream", None)
    fields["stream_options"] = request.stream_options
    parts = [part for message in request.messages if isinstance(message.content, list) for part in message.content]
    images = [len(part.image_url) for part in parts if part.type == "image_url"]
    attached = sum(len(part.file) + len(part.input_audio) for part in parts)
    said = next((message.content for message in reversed(request.messages) if message.role == "user"), None) or ""
    text = said if isinstance(said, str) else " ".join(part.text for part in said)
    tier = tier_for(text, asked=request.model, images=bool(images), tools=bool(request.tools))
    wants_usage = bool((request.stream_options or {}).get("include_usage"))
    return Job(
        actor,
        request.model,
        tier,
        fields,
        estimate_tokens(len(body) - sum(images) - attached)
        + IMAGE_TOKENS * len(images)
        + attached // _ATTACHED_BYTES_A_TOKEN,
        lambda: Passage(redactor, send if request.stream else None, wants_usage),
        request.max_completion_tokens or request.max_tokens,
        request.n or 1,
        stream=bool(request.stream),
    )


def refusal(error: JobFailed, redactor: Redactor) -> Relayed:
    """A provider's verdict on a bad request is passed on as it is, if it has OpenAI's shape."""
    try:
        own_words = isinstance(_decode_reply(error.body).error, dict)
    except (ValueError, RecursionError):
        own_words = False
    if own_words:
        return Relayed(error.status, msgspec.json.format(redactor.known(error.body), indent=-1))
    status = 400 if error.status == 422 else error.status
    code = {404: "model_not_found", 429: "rate_limit_exceeded" if error.wait_s else "insufficient_quota"}.get(status)
    return Relayed(status, openai_error(status, str(error), code), math.ceil(error.wait_s))
