"""Read the task and its tool calls out of OpenAI-format chat messages."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

_FAILURES = ("error", "denied", "cancelled", "unknown")


class Call(msgspec.Struct, frozen=True):
    """`status` is "ok" with the tool's `result`, or a kind of failure with its `reason`."""

    tool: str
    arguments: dict[str, Any]
    status: str
    result: dict[str, Any] = {}
    reason: str = ""


def read_transcript(messages: Sequence[dict[str, Any]]) -> tuple[str, list[Call]]:
    """The last user message, and the calls made since."""
    start = max((index for index, message in enumerate(messages) if message.get("role") == "user"), default=None)
    if start is None:
        return "", []
    calls: list[Call] = []
    waiting: dict[str | None, int] = {}
    for message in messages[start + 1 :]:
        for call in message.get("tool_calls") or ():
            waiting[call.get("id")] = len(calls)
            function = call["function"]
            calls.append(Call(function["name"], _object(function.get("arguments") or "") or {}, "unknown"))
        if message.get("role") == "tool" and (index := waiting.pop(message.get("tool_call_id"), None)) is not None:
            calls[index] = _answered(calls[index], _text(message))
    return _text(messages[start]), calls


def _answered(call: Call, content: str) -> Call:
    status, _, reason = content.partition(": ")
    if status in _FAILURES:
        return Call(call.tool, call.arguments, status, reason=reason)
    if (result := _object(content)) is None:
        return Call(call.tool, call.arguments, "error", reason="its result is not a JSON object")
    return Call(call.tool, call.arguments, "ok", result)


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


def _object(text: str) -> dict[str, Any] | None:
    """The JSON object that `text` starts with; a note about an image may follow it."""
    try:
        value, _ = json.JSONDecoder().raw_decode(text.lstrip())
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
