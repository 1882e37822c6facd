"""Declare a kind of chat turn that is answered from live state, with no model call."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from wakeline.domain.episode.events import Status
from wakeline.domain.episode.view import EpisodeView
from wakeline.domain.tiers import Tier
from wakeline.errors import Forbidden
from wakeline.state import State
from wakeline.tasks import call_anything

__all__ = ["LAST", "Actions", "Answer", "Ask", "Filter", "Intent", "Period", "State", "intent"]

LAST = "last"
"""What `Ask.episode` holds for "the last episode"."""

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


class Filter(StrEnum):
    """A way to narrow a question. Each is the name of a field of `Ask`."""

    EPISODE = "episode"
    STATUSES = "statuses"
    COUNT = "count"
    PERIOD = "period"
    MINE = "mine"
    SCENE = "scene"
    DRIVE = "drive"
    ROBOT = "robot"
    CAMERA = "camera"
    TOOL = "tool"
    SKILL = "skill"
    MODEL = "model"
    TIER = "tier"
    ARTIFACTS = "artifacts"


class Period(StrEnum):
    """In UTC, like the spending caps."""

    TODAY = "today"
    MONTH = "this month"


class Actions(Protocol):
    async def stop(self, robot: str | None) -> str:
        """Stop one robot or all, and return the reply."""

    async def cancel(self, episode_id: str) -> EpisodeView: ...

    async def start(self, task: str, robot: str | None, scene: str | None = None, seed: int = 0) -> str:
        """Return the new episode's id. Raises Invalid, with a message for the operator."""


@dataclass(frozen=True)
class Ask:
    """A turn, and what was read from it. A name may be one that does not exist."""

    message: str
    episode: str | None = None
    """An id, or LAST."""
    statuses: tuple[Status, ...] = ()
    count: int | None = None
    period: Period | None = None
    mine: bool = False
    """Only the episodes that the asker started."""
    scene: str | None = None
    drive: bool = False
    """It is about a drive."""
    robot: str | None = None
    camera: str | None = None
    tool: str | None = None
    skill: str | None = None
    model: str | None = None
    tier: Tier | None = None
    artifacts: tuple[str, ...] = ()
    """Of: recording, frame, checkpoint, report."""
    task: str | None = None
    seed: int | None = None
    granted: Actions | None = field(default=None, repr=False, compare=False)

    @property
    def actions(self) -> Actions:
        if self.granted is None:
            raise Forbidden("this intent may only read")
        return self.granted


@dataclass(frozen=True)
class Answer:
    text: str
    episode: str | None = None
    """The one episode that it is about."""


Reply = Callable[[State, Ask], Awaitable[str | Answer] | str | Answer]


@dataclass(frozen=True, eq=False)
class Intent:
    name: str
    description: str
    reply: Reply = field(repr=False)
    examples: tuple[str, ...] = field(default=(), repr=False)
    filters: frozenset[Filter] = frozenset()
    one_filter: bool = False
    words: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def acts(self) -> bool:
        return False

    async def answer(self, state: State, ask: Ask) -> Answer:
        reply = await call_anything(self.reply, None, state, ask)
        if not isinstance(reply, str | Answer):
            raise TypeError(f"the intent {self.name} returned {type(reply).__name__}, not text")
        return Answer(reply) if isinstance(reply, str) else reply


def intent(
    examples: Iterable[str],
    name: str | None = None,
    *,
    filters: Iterable[Filter | str] = (),
    one_filter: bool = False,
    words: Iterable[str] = (),
) -> Callable[[Reply], Intent]:
    """Make a read-only intent of `reply(state, ask)`, whose docstring is its description.

    `filters` are those that the reply applies; a turn with any other goes to a model. With `one_filter`, so does a
    turn that combines two. `words` may appear in a turn, besides those of the examples, without changing the answer.
    """
    if callable(examples) or isinstance(examples, str):
        raise TypeError('an intent takes a list of examples: @intent(examples=["how long is the GPU queue?", ...])')
    wordings = tuple(examples)
    if not wordings or not all(isinstance(each, str) and re.search(r"\w", each) for each in wordings):
        raise ValueError("an intent needs examples, each a turn as someone would type it")
    honoured = frozenset(map(_filter, filters))
    known = frozenset(word.lower() for word in (words.split() if isinstance(words, str) else words))

    def declare(reply: Reply) -> Intent:
        called = name or getattr(reply, "__name__", "")
        if not _NAME.fullmatch(called):
            raise ValueError(f"an intent's name is up to 64 letters, digits and underscores, not {called!r}")
        if not (description := inspect.getdoc(reply)):
            raise ValueError(f"the intent {called} needs a docstring that says what it answers")
        try:
            inspect.signature(reply).bind(None, None)
        except TypeError:
            raise TypeError(f"the intent {called} must take two arguments: (state, ask)") from None
        return Intent(called, description, reply, wordings, honoured, one_filter, known)

    return declare


def _filter(name: str) -> Filter:
    if name not in tuple(Filter):
        raise ValueError(f"unknown filter {name!r}; choose from: {', '.join(Filter)}")
    return Filter(name)
