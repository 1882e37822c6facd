"""Read the filters out of a question, leaving words that are the same whichever episode, robot or tool it names."""

import re
from collections.abc import Callable
from typing import Any

from wakeline.domain.episode.events import Status
from wakeline.domain.tiers import Tier
from wakeline.intents import LAST, Filter, Period
from wakeline.router.reading.words import LEXICON, Names

Filters = dict[Filter, Any]

EPISODE_ID = r"ep_[0-9a-z]{1,64}"
SCENE = r"(?:lift(?:ing)?|pick_place|stack(?:ing)?|push(?:ing)?|sort(?:ing)?|clutter)"

_ONE = r"(?:episode|run|rollout|task|job|attempt|trial|one)"
_MANY = r"(?:episodes|runs|rollouts|tasks|jobs|attempts|trials|ones|failures)"
_LATEST = r"(?:last|latest|newest|most recent|previous|recent)"
_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS, 2)} | {"fifteen": 15, "twenty": 20, "dozen": 12}
_NUMBER = rf"(?:[1-9]\d{{0,5}}|{'|'.join(_NUMBERS)})"
_STATUS_WORDS = {
    (Status.FAILED,): r"fail|fails|failed|failing|failures?|unsuccessful|errored|crashed|bombed|flopped|broke|wrong",
    (Status.COMPLETED,): r"completed?|successful(?:ly)?|succeed(?:ed)?|successes|pass(?:ed|ing)?|(?<!being )worked",
    (Status.CANCELLED,): r"cancelled|aborted|killed",
    (Status.RUNNING,): r"running|active|ongoing|in progress|in flight|underway|executing",
    (Status.WAITING,): r"waiting|paused|blocked|pending|stuck",
    (Status.COMPLETED, Status.FAILED, Status.CANCELLED): r"(?:finished|ended|done)(?! successfully)",
}
_STATUSES = {statuses: re.compile(rf"\b(?:{words})\b") for statuses, words in _STATUS_WORDS.items()}
_STATUS = "|".join(_STATUS_WORDS.values())
_PICKS_ONE = re.compile(rf"\b(?:{_STATUS})(?: {SCENE})? {_ONE}\b|\b{_ONE} (?:that|which|to) (?:\w+ )?(?:{_STATUS})\b")
_ABOUT_ONE = re.compile(rf"\b(?:(?<!have )(?<!we )(?<!i )(?<!been )(?<!which )(?<!any ){_ONE}|it|drive|sim2real)\b")
_ABOUT_MANY = re.compile(rf"\b{_MANY}\b|\bepisode (?:history|list|log)\b|\b(?:every|each) (?:\w+ )?{_ONE}\b")
_ARTIFACTS = {
    "recording": re.compile(r"\b(?:recordings?|videos?|clips?|footage|gifs?|movies?|replays?)\b"),
    "frame": re.compile(
        r"\b(?:frames?|images?|(?<!big )(?<!overall )pictures?|photos?|snapshots?|stills|screenshots?)\b"
    ),
    "checkpoint": re.compile(r"\b(?:checkpoints?|weights|policies)\b"),
    "report": re.compile(r"\breports\b|\b(?:the|a|any|latest|last|eval|evaluation) report\b"),
}
_ASKS_ABOUT = re.compile(
    r"(?:\b(?:does|is|describe|explain|about|of|for|on|have|what) )(?P<name>\S+)"
    r"(?= (?:do|does|for|take|takes|need|accept|return|work|available|cost|up|online|actually|exactly)\b|$)"
)
_CALLED = re.compile(
    r"\b(?:the|an?) (?P<kind>tool|skill|model) (?:called|named) (?!(?:last|most|first|today|by|it)\b)(?P<name>\S+)"
    r"(?= do$| does$|$)"
)


def _count(text: str) -> int:
    return _NUMBERS.get(text) or int(text)


def scene_named(word: str) -> str:
    return word.removesuffix("ing")


def _name(word: str) -> str | None:
    plain = any(word in LEXICON[section] for section in ("common", "narrowing", "negation"))
    return None if plain else word


# The filter, where it is found, how its value is read from the group `it`, and the words left in its place.
_FOUND_BY: list[tuple[Filter, str, Callable[[str], Any], str | None]] = [
    (Filter.EPISODE, rf"(?:the )?(?:episode |run )?(?P<it>{EPISODE_ID})", str, "the episode"),
    (Filter.DRIVE, r"(?:the )?(?:drive )?(?P<it>dr_\w+)", bool, "the drive"),
    (Filter.DRIVE, r"(?P<it>drives?|sim2real)", bool, None),
    (Filter.COUNT, rf"(?<=last )(?P<it>{_NUMBER})(?=$| (?:(?:{_STATUS}) )?{_MANY})", _count, ""),
    (Filter.COUNT, rf"(?P<it>{_NUMBER})(?= (?:{_LATEST} )?(?:(?:{_STATUS}) )?{_MANY})", _count, ""),
    (Filter.PERIOD, r"(?:from |for |of )?(?P<it>todays?)|(?<!a )daily", lambda _: Period.TODAY, ""),
    (Filter.PERIOD, r"(?:from |for |of )?(?P<it>this month|month to date|monthly)", lambda _: Period.MONTH, ""),
    (Filter.SCENE, rf"(?P<it>{SCENE})(?= (?:{_ONE}|{_MANY}|scene|drive|sim2real)\b)", scene_named, ""),
    (Filter.MINE, rf"(?P<it>my)(?= (?:\w+ ){{0,3}}(?:{_ONE}|{_MANY})\b)", bool, "the"),
    (
        Filter.MINE,
        r"(?<!can )(?<!do )(?P<it>i) (?:have )?(?:just )?(?:started|ran|run|launched|kicked off|submitted)",
        bool,
        None,
    ),
    (Filter.TIER, r"(?P<it>cheap|standard|reasoning|vision)(?= (?:models?|tier|llms?)\b)", Tier, ""),
    (Filter.TIER, r"(?<=for )(?P<it>reasoning|vision)|(?<=support )vision", lambda it: Tier(it or "vision"), "it"),
    (Filter.TOOL, r"(?<=the )(?P<it>\S+)(?= tool\b)", _name, ""),
    (Filter.SKILL, r"(?<=the )(?P<it>\S+)(?= skill\b)", _name, ""),
    (
        Filter.CAMERA,
        r"(?P<it>wrist|overhead|top down|top|front|side|left|right|rear|head|hand|gripper|ceiling)"
        r"(?= (?:cameras?|view|feed)\b)",
        str,
        "",
    ),
]
_PATTERNS = [(filter, re.compile(rf"\b(?:{where})(?= |$)"), value, left) for filter, where, value, left in _FOUND_BY]
_LAST_EPISODE = re.compile(
    rf"\b{_LATEST} (?:(?:{_STATUS}) )?{_ONE}\b(?! history| list| log| results)|\b(?:that|this) {_ONE}\b"
    rf"|\bthe (?:current )?{_ONE} (?:cost|use|spend|burn|save|produce|record)"
    rf"|\b(?:of|for|from|on) the (?:current )?{_ONE}$"
)


def extract(text: str, names: Names) -> tuple[str, Filters] | None:
    """None if one filter has two values, which no reply applies."""
    found: list[tuple[Filter, Any]] = []
    text = _without_names(text, names, found)
    for filter, pattern, value, left in _PATTERNS:
        for match in reversed(list(pattern.finditer(text))):
            if read := value(match["it"]):
                found.append((filter, read))
                if left is not None:
                    text = " ".join(f"{text[: match.start()]} {left} {text[match.end() :]}".split())
    filters = dict(found)
    if len(filters) < len(set(found)):
        return None
    if _LAST_EPISODE.search(text) and Filter.DRIVE not in filters:
        filters.setdefault(Filter.EPISODE, LAST)
    # In "did the last episode fail?" the status is what is asked, not which episode is meant.
    picking = _PICKS_ONE.search(text)
    about_one = _ABOUT_ONE.search(text) and not _ABOUT_MANY.search(text)
    said = (picking[0] if picking else "") if about_one else text
    if statuses := {status for each, words in _STATUSES.items() if words.search(said) for status in each}:
        filters[Filter.STATUSES] = tuple(status for status in Status if status in statuses)
    if kinds := tuple(kind for kind, words in _ARTIFACTS.items() if words.search(text)):
        filters[Filter.ARTIFACTS] = kinds
    return text, filters


def _without_names(text: str, names: Names, found: list[tuple[Filter, Any]]) -> str:
    if called := _CALLED.search(text):
        found.append((Filter(called["kind"]), names.spelled.get(called["name"], called["name"])))
        text = f"{text[: called.start()]}the {called['kind']}{text[called.end() :]}"
    asked_about = {match["name"] for match in _ASKS_ABOUT.finditer(text)}
    words = text.split()
    for at, word in enumerate(words):
        name = names.spelled.get(word)
        if name is None and not (word in asked_about and re.fullmatch(r"(?!ep_|dr_|pick_place)[a-z]+_[a-z_]+", word)):
            continue
        filter = Filter.ROBOT if name in names.robots else Filter.MODEL if name in names.models else Filter.TOOL
        beside = words[max(at - 1, 0) : at + 2]
        if "skill" in beside:
            continue
        # A model may be called "small" and a tool "list", so a plain word is a name only where it is used as one.
        plain = word.isalpha() and filter is not Filter.ROBOT
        if plain and filter not in beside and (word not in asked_about or word in LEXICON["common"]):
            continue
        found.append((filter, name or word))
        words[at] = "" if filter in beside else filter.value if "the" in beside[:1] else f"the {filter}"
    return " ".join(word for word in words if word)
