"""Read an OpenAI-compatible completion, whole or streamed, into a reply."""

from typing import Any

import msgspec

from wakeline.domain.models import Completion, Failure, Model, ModelReply, ToolCall, Usage, estimate_tokens

MAX_ANSWER_BYTES = 256 << 10
MAX_CALLS = 128
_MAX_COUNT = 1 << 40


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function = msgspec.field(default_factory=_Function)
    extra_content: Any = None


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Details(msgspec.Struct):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Body(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Partial(msgspec.Struct):
    index: int | None
    id: str
    name: str
    arguments: list[str]
    extra: Any


class BadReply(Exception):
    pass


_decode = msgspec.json.Decoder(_Body).decode


class Assembly:
    """Fed one body, or each chunk of a stream."""

    def __init__(self, model: Model, request_bytes: int) -> None:
        self.finish_reason: str | None = None
        self._model = model
        self._request_bytes = request_bytes
        self._text: list[str] = []
        self._calls: list[_Partial] = []
        self._usage: _Usage | None = None
        self._size = 0

    def feed(self, json: bytes) -> None:
        try:
            body = _decode(json)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadReply(f"its reply is not a chat completion ({error})") from error
        if body.error:
            raise BadReply(error_text(body.error))
        self._usage = body.usage or self._usage
        for choice in (body.choices or [])[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            if message := choice.message or choice.delta:
                if text := message.content or message.refusal:
                    self._text.append(self._counted(text))
                for call in message.tool_calls or ():
                    self._add(call, whole=choice.message is not None)

    def usage(self) -> Usage:
        given = self._usage
        if given is None or given.prompt_tokens is None or given.completion_tokens is None:
            return self._model.usage(estimate_tokens(self._request_bytes), self._size // 3, estimated=True)
        prompt, completion = _count(given.prompt_tokens), _count(given.completion_tokens)
        cached = _count((given.prompt_tokens_details or _Details()).cached_tokens)
        return self._model.usage(prompt, completion, min(cached, prompt))

    def reply(self) -> ModelReply:
        text = "".join(self._text).strip()
        if text.startswith("<think>"):
            text = text.partition("</think>")[2].strip()
        if self.finish_reason == "length":
            return Failure("its answer was cut off at the output limit", False, self.usage())
        if not text and not self._calls:
            return Failure("its answer was empty", True, self.usage())
        calls = tuple(
            ToolCall(
                call.id,
                call.name,
                "".join(call.arguments).strip() or "{}",
                "" if call.extra is None else msgspec.json.encode({"extra_content": call.extra}).decode(),
            )
            for call in self._calls
        )
        return Completion(text, calls, self.usage())

    def _add(self, call: _Call, *, whole: bool) -> None:
        """Streams differ in whether they number their calls and repeat ids, so a new id or name also starts a call."""
        function = call.function
        same = [] if whole else [each for each in self._calls if call.index in (None, each.index)]
        partial = same[-1] if same else None
        if partial is None or (call.id != partial.id if call.id and partial.id else function.name and partial.name):
            if len(self._calls) == MAX_CALLS:
                raise BadReply(f"it made more than {MAX_CALLS} tool calls at once")
            partial = _Partial(call.index, "", "", [], None)
            self._calls.append(partial)
        partial.id = partial.id or self._counted(call.id or "")
        partial.name = partial.name or self._counted(function.name or "")
        if call.extra_content is not None:
            partial.extra = call.extra_content
            self._counted(repr(call.extra_content))
        arguments = function.arguments
        text = msgspec.json.encode(arguments).decode() if isinstance(arguments, dict) else arguments or ""
        partial.arguments.append(self._counted(text))

    def _counted(self, text: str) -> str:
        self._size += len(text.encode())
        if self._size > MAX_ANSWER_BYTES:
            raise BadReply(f"its answer is over the limit of {MAX_ANSWER_BYTES >> 10} KiB")
        return text


def error_text(error: Any) -> str:
    return str(error.get("message", error) if isinstance(error, dict) else error)


def _count(tokens: int | None) -> int:
    return min(max(tokens or 0, 0), _MAX_COUNT)
