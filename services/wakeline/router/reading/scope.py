"""Whether an intent's reply accounts for every part of a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wakeline.intents import Filter, Intent
from wakeline.router.reading.questions import Question
from wakeline.router.reading.words import LEXICON, singular

_COMMON = frozenset(map(singular, LEXICON["common"]))
_TOPICS = frozenset(map(singular, LEXICON["topic"]))
_DECISIVE = _TOPICS.union(*(map(singular, LEXICON[section]) for section in ("narrowing", "date", "negation", "colour")))
_QUALIFIES = re.compile(
    r"\b(?:in|on|for|from|with|of|at|by|about|to|into|as|and|or|where|that|using|use|uses|used|like|under|over|do"
    r"|does|did|have|has|support|supports)"
    r"(?: (?:the|an?|my|our|this|that|is|are|was|were))*$|\b(?:is|are|was|were|be)$"
)


@dataclass(frozen=True)
class Stray:
    """A word that the intent has never met."""

    word: str
    qualifies: bool
    """It stands where a filter would: after a preposition, or just before the topic."""
    leads: bool
    """It comes before the topic, where a turn of phrase would."""
    predicates: bool
    """It comes straight after the topic, as in "which episodes collided?"."""


class Scope:
    def __init__(self, intent: Intent, examples: Sequence[Question]) -> None:
        self.intent = intent
        self.examples = examples
        said = {word for example in examples for word in example.words}
        self.words = frozenset(map(singular, said | intent.words))
        self._shapes = {shape for example in examples for shape in _shapes(example)}
        # An intent whose example is "what is for lunch today?" is about today without being told.
        self._assumed = {item for example in examples for item in example.filters.items()}

    def is_topic(self, question: Question) -> bool:
        return not (_TOPICS & self.words).isdisjoint(map(singular, question.words))

    def honours(self, question: Question) -> bool:
        filters = self.intent.filters
        if self.intent.one_filter and len(filters.intersection(question.filters) - {Filter.MINE}) > 1:
            return False
        return all(item[0] in filters or item in self._assumed for item in question.filters.items())

    def strays(self, question: Question) -> list[Stray] | None:
        """None if the question has a filter, a negation, a shape or a topic that the reply would drop."""
        if not self.honours(question) or not _shapes(question) <= self._shapes:
            return None
        words = [singular(word) for word in question.words]
        topic = next((at for at, word in enumerate(words) if word in _TOPICS), -1)
        strays = []
        for at, word in enumerate(words):
            if word in LEXICON["negation"]:
                return None
            if word in self.words or word in _COMMON:
                continue
            if word in _DECISIVE or not (word.isalpha() and word.isascii()):
                return None
            before_topic = not _TOPICS.isdisjoint(words[at + 1 : at + 2]) and words[at + 1] not in LEXICON["verb"]
            after_topic = at > 0 and words[at - 1] in _TOPICS
            governs = words[at + 1 : at + 2] in (["of"], ["a"], ["an"])
            qualifies = before_topic or governs or bool(_QUALIFIES.search(" ".join(question.words[:at])))
            strays.append(Stray(word, qualifies, at < topic, after_topic))
        return strays


def _shapes(question: Question) -> set[tuple[str, frozenset[Filter]]]:
    """With the filters, since "how does the detect tool work?" is no licence for "how do tools work?"."""
    return {(shape, frozenset(question.filters)) for shape in question.shapes}
