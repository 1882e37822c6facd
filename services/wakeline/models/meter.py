"""What every reader of a provider's reply keeps track of: its usage, its errors, and whether it has begun."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from wakeline.domain.models import Model, Usage

T = TypeVar("T")
_MAX_COUNT = 1 << 40


class BadReply(Exception):
    def __init__(self, reason: str, code: object = None) -> None:
        super().__init__(reason)
        self.status = code if isinstance(code, int) and 400 <= code < 600 else 502


class _Details(msgspec.Struct):
    cached_tokens: int | None = None


class ReportedUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class Meter(ABC):
    """One for each attempt."""

    def __init__(self) -> None:
        self.begun = False
        """Once an answer has begun, no other may take its place."""
        self.finish_reason: str | None = None
        self.output_bytes = 0
        self._reported: ReportedUsage | None = None

    @property
    def worked(self) -> bool:
        """The provider has done something that it will charge for."""
        return self.output_bytes > 0 or self._reported is not None

    @abstractmethod
    async def feed(self, json: bytes, *, whole: bool) -> None:
        """Take the whole body, or one chunk of a stream."""

    def usage(self, model: Model, input_tokens: int) -> Usage:
        """Providers report running totals, so the last report counts. With none, it is an estimate."""
        given = self._reported
        if given is None:
            return model.usage(input_tokens, (self.output_bytes + 2) // 3, estimated=True)
        prompt, cached = _count(given.prompt_tokens), _count((given.prompt_tokens_details or _Details()).cached_tokens)
        return model.usage(prompt, _count(given.completion_tokens), min(cached, prompt))

    def note(self, usage: ReportedUsage | None, error: Any) -> None:
        if usage and usage.prompt_tokens:
            self._reported = usage
        if error:
            raise BadReply(error_text(error), error.get("code") if isinstance(error, dict) else None)

    @staticmethod
    def parse(decode: Callable[[bytes], T], json: bytes) -> T:
        try:
            return decode(json)
        except (ValueError, RecursionError) as error:
            raise BadReply(f"its reply is not a chat completion ({error})") from error


def error_text(error: Any) -> str:
    return str(error.get("message", error) if isinstance(error, dict) else error)


def _count(tokens: int | None) -> int:
    return min(max(tokens or 0, 0), _MAX_COUNT)
