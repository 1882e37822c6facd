"""Take secrets out of text, and out of every string in a message."""

import base64
import json
import re
import string
from collections.abc import Iterable
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

import msgspec

T = TypeVar("T")

MASK = "[redacted]"
MIN_SECRET_LENGTH = 8
"""Shorter values, such as the placeholder key `ollama`, would match ordinary words and ids."""

_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
"""The start of a word, also after an escaped line break inside JSON."""

# Each shape has a lower-case hint that must occur in the text for the pattern to be tried. A pattern's `keep` group
# stays in the text. Patterns start at a fixed prefix and never backtrack far, so the time is linear.
_SHAPES = {
    "bearer ": _START + r"(?P<keep>(?i:bearer) +)(?=(?:[\w.~+/-]{0,64}?\d){2})[\w.~+/-]{12,}=*",
    "wl_": _START + r"wl_[\w-]{40,}",
    "sk-": _START + r"sk-(?=[\w-]{0,64}[0-9A-Z])[\w-]{20,}",
    "hf_": _START + r"hf_[A-Za-z0-9]{30,}",
    "nvapi-": _START + r"nvapi-[\w-]{30,}",
    "ghp_": _START + r"ghp_[A-Za-z0-9]{30,}",
    "github_pat_": _START + r"github_pat_\w{30,}",
    "xox": _START + r"xox[abprs]-[\w-]{20,}",
    "akia": _START + r"AKIA[0-9A-Z]{16}\b",
    "aiza": _START + r"AIza[\w-]{35}",
    "eyj": _START + r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "://": r"(?P<keep>://[^\s:/@\"]{0,128}:)[^\s/@\"]{1,256}(?=@)",
    "private key-----": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s]|\\[nr])*+(?:-----END [A-Z ]{0,32}-----)?",
}
_PATTERNS = {hint: re.compile(pattern, re.ASCII) for hint, pattern in _SHAPES.items()}
_CLOSED = re.compile(r"-----END [A-Z ]*-----")
_WORD_CHARS = string.ascii_letters + string.digits + string.punctuation
_encode = msgspec.msgpack.Encoder().encode


def _spellings(secret: str) -> set[str]:
    """The secret as it is, and as it would stand inside JSON, a URL or base64."""
    escaped = {json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    return {
        secret,
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        base64.b64encode(secret.encode()).decode().rstrip("="),
        *escaped,
    }


def _mask(match: re.Match[str]) -> str:
    return match.groupdict().get("keep", "") + MASK


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        spellings = {each for secret in secrets if len(secret) >= MIN_SECRET_LENGTH for each in _spellings(secret)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._literals = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE) if spellings else None
        # Bytes have letter case only in ASCII, so a hint is the longest ASCII part.
        self._literal_hints = {max(re.split(r"[^\x00-\x7f]", each), key=len).encode().lower() for each in spellings}
        self._phrases = [each.lower() for each in spellings if each.strip(_WORD_CHARS)]
        self._hints = (*self._literal_hints, *(hint.encode() for hint in _PATTERNS))

    def text(self, text: str) -> str:
        lowered = text.lower()
        if self._literals:
            text = self._literals.sub(MASK, text)
        for hint, pattern in _PATTERNS.items():
            if hint in lowered:
                text = pattern.sub(_mask, text)
        return text

    def safe_cut(self, text: str) -> int:
        """How much of a text that is still growing can be redacted by itself, with no secret running over the cut."""
        cut = len(text.rstrip(_WORD_CHARS))
        if (start := text.rfind("-----BEGIN ")) >= 0 and not _CLOSED.search(text, start, cut):
            cut = min(cut, start)
        if text[:cut].rstrip(" ")[-6:].lower() == "bearer":
            return self.safe_cut(text[: len(text[:cut].rstrip(" "))])
        for phrase in self._phrases:
            for start in range(max(cut - len(phrase) + 1, 0), cut):
                if phrase.startswith(text[start : start + len(phrase)].lower()):
                    return self.safe_cut(text[:start])
        return cut

    def known(self, data: bytes) -> bytes:
        """Takes out only the secrets that it was told about, for traffic that passes through and is not kept."""
        lowered = data.lower()
        if self._literals and any(hint in lowered for hint in self._literal_hints):
            return self._literals.sub(MASK, data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return data

    def message(self, message: T) -> T:
        """The message with its strings redacted. Numbers, tags and enums are never touched."""
        # msgpack stores strings verbatim, so one scan of the encoding clears nearly every message.
        lowered = _encode(message).lower()
        for hint in self._hints:
            if hint in lowered:
                return cast(T, self._walk(message))
        return message

    def _walk(self, value: Any) -> Any:
        if type(value) is str:
            return self.text(value)
        if isinstance(value, msgspec.Struct):
            fields = {name: self._walk(getattr(value, name)) for name in value.__struct_fields__}
            return msgspec.structs.replace(value, **fields)
        if isinstance(value, list | tuple):
            return type(value)(map(self._walk, value))
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        return value
