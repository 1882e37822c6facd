"""Read an OpenAI-compatible completion, whole or streamed, into a reply."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from wakeline.domain.models import Completion, Failure, ModelReply, Remedy, ToolCall, Usage
from wakeline.models.meter import BadReply, Meter, ReportedUsage

MAX_ANSWER_BYTES = 256 << 10
MAX_CALLS = 128
_CUT_OFF = {"length": Remedy.NONE, "content_filter": Remedy.NONE, "abort": Remedy.ASK_AGAIN, "error": Remedy.ASK_AGAIN}
_THINK = "<think>"


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function = msgspec.field(default_factory=_Function)
    extra_content: Any = None


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Body(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: ReportedUsage | None = None
    error: Any = None


class _Partial(msgspec.Struct):
    index: int | None
    id: str
    name: str
    arguments: list[str]
    extra: Any


_decode = msgspec.json.Decoder(_Body).decode


class Assembly(Meter):
    def __init__(self, on_text: Callable[[str], Awaitable[None]] | None = None) -> None:
        super().__init__()
        self._on_text = on_text
        self._text: list[str] = []
        self._shown = self._kept_bytes = 0
        self._calls: list[_Partial] = []

    async def feed(self, json: bytes, *, whole: bool) -> None:
        body = self.parse(_decode, json)
        self.note(body.usage, body.error)
        for choice in (body.choices or [])[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            if message := choice.message or choice.delta:
                self.output_bytes += len(message.reasoning or message.reasoning_content or "")
                for call in message.tool_calls or ():
                    self._add(call, whole=whole)
                content = message.content or message.refusal or ""
                if text := content if isinstance(content, str) else "".join(part.text for part in content):
                    self._text.append(self._counted(text))
                    await self._show()

    async def _show(self) -> None:
        if self._on_text and len(answer := self._answer()) > self._shown and not _THINK.startswith(answer):
            await self._on_text(answer[self._shown :])
            self._shown = len(answer)

    def _answer(self) -> str:
        self._text = ["".join(self._text).lstrip()]
        return self._text[0].partition("</think>")[2].lstrip() if self._text[0].startswith(_THINK) else self._text[0]

    def reply(self, usage: Usage, model: str, *, cut_is_fine: bool = False) -> ModelReply:
        text = self._answer().rstrip()
        if self.finish_reason == "length" and cut_is_fine and text:
            return Completion(f"{text}\n(The answer was cut off at its output limit.)", (), usage, model)
        if self.finish_reason in _CUT_OFF:
            return Failure(f"its answer was cut off ({self.finish_reason})", _CUT_OFF[self.finish_reason], usage, model)
        if not text and not self._calls:
            return Failure("its answer was empty", Remedy.ASK_AGAIN, usage, model)
        calls = tuple(
            ToolCall(
                call.id,
                call.name,
                "".join(call.arguments).strip() or "{}",
                "" if call.extra is None else msgspec.json.encode({"extra_content": call.extra}).decode(),
            )
            for call in self._calls
        )
        return Completion(text, calls, usage, model)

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
        size = len(text.encode())
        self.begun |= size > 0
        self.output_bytes += size
        self._kept_bytes += size
        if self._kept_bytes > MAX_ANSWER_BYTES:
            raise BadReply(f"its answer is over the limit of {MAX_ANSWER_BYTES >> 10} KiB")
        return text
