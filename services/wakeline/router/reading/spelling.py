"""Undo one slip of the fingers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from string import ascii_lowercase

from wakeline.router.reading.words import LEXICON

_LONGEST = 20
_SUFFIX = re.compile(r"(?:s|es|d|ed|ing|ly|er)$")
_GUESSABLE = LEXICON["topic"] | {"help", "status", "show", "tools", "skills", "models", "robots", "cameras", "tokens"}
"""A loose guess may turn "hlp" into a question, but never "stomp" into an order."""


class Speller:
    """Without a dictionary a slip can't be told from a rare word, so fewer kinds of slip are undone."""

    def __init__(self, expected: Iterable[str], dictionary: frozenset[str] = frozenset()) -> None:
        self._expected = Counter(expected)
        self._dictionary = dictionary
        self.correct = lru_cache(maxsize=4096)(self._correct)

    def _correct(self, word: str) -> str:
        if word in self._expected or not (3 <= len(word) <= _LONGEST and word.isascii() and word.isalpha()):
            return word
        if f"{word}g" in self._expected and word.endswith("in") and len(word) > 3:
            return f"{word}g"
        if word in self._dictionary:
            return word
        # "cancels" and "placed" are no slips, and must never become commands.
        if _SUFFIX.sub("", word) in self._expected or (word[-1] in "sdr" and word[:-1] in self._expected):
            return word
        for guesses in self._guesses(word):
            if found := [guess for guess in guesses if guess in self._expected]:
                return max(found, key=self._expected.__getitem__)
        return word

    def _guesses(self, word: str) -> Iterator[list[str]]:
        """The likeliest kind of slip first."""
        cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
        yield [head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-2]]
        yield [re.sub(r"(.)\1{2,}", r"\1\1", word), re.sub(r"(.)\1+", r"\1", word)]
        yield [head + tail[1:] for head, tail in cuts[1:-1] if head[-1] == tail[0]]
        if len(word) >= 4:
            yield [head + letter + tail for head, tail in cuts[1:] for letter in ascii_lowercase]
        if len(word) >= (6 if self._dictionary else 7):
            yield [head + letter + tail[1:] for head, tail in cuts[1:-1] for letter in ("", *ascii_lowercase)]
        if self._dictionary:
            slips = [
                head + letter + rest
                for head, tail in cuts
                for letter in ("", *ascii_lowercase)
                for rest in (tail, tail[1:])
            ]
            yield [slip for slip in slips if len(slip) >= 4 and slip in _GUESSABLE and slip[0] == word[0]]
