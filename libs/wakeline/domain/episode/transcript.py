"""The exact messages that a model is sent, as a function of an episode's state."""

from typing import Any

import msgspec

from wakeline.domain.calls import CallStatus
from wakeline.domain.episode.state import Call, Episode, Turn
from wakeline.domain.episode.view import arguments_of

_encode = msgspec.json.Encoder().encode


class Transcript:
    """Keeps the encoding of turns that can no longer change, so that a round costs only what is new."""

    def __init__(self, episode: Episode, prompt: bytes) -> None:
        self._settled = bytearray(prompt[:-1] + b"," + _encode({"role": "user", "content": episode.terms.task}))
        self._turns = 0

    def messages(self, episode: Episode) -> bytes:
        """A JSON array of OpenAI chat messages."""
        for turn in episode.turns[self._turns :]:
            self._settled += _turn(turn)
        self._turns = len(episode.turns)
        return b"".join((self._settled, _turn(episode.turn) if episode.turn else b"", b"]"))


def _turn(turn: Turn) -> bytes:
    given = [call.proposed.provider_id for call in turn.calls]
    usable = all(given) and len(set(given)) == len(given)
    ids = given if usable else [f"call_{call.number}" for call in turn.calls]
    assistant: dict[str, Any] = {"role": "assistant", "content": turn.text or None}
    if turn.calls:
        assistant["tool_calls"] = [_tool_call(id, call) for id, call in zip(ids, turn.calls, strict=True)]
    results = [
        {"role": "tool", "tool_call_id": id, "content": _result(call)} for id, call in zip(ids, turn.calls, strict=True)
    ]
    return b"," + _encode([assistant, *results])[1:-1]


def _tool_call(id: str, call: Call) -> dict[str, Any]:
    proposed = call.proposed
    # Servers that render a chat template refuse a history whose arguments are not a JSON object.
    well_formed = call.status is CallStatus.OK or isinstance(arguments_of(call), dict)
    function = {"name": proposed.tool, "arguments": proposed.arguments if well_formed else "{}"}
    opaque = msgspec.json.decode(proposed.opaque) if proposed.opaque else {}
    return {**opaque, "id": id, "type": "function", "function": function}


def _result(call: Call) -> str:
    return call.content if call.status is CallStatus.OK else f"{call.status}: {call.content}"
