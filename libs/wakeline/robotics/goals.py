"""Goals as predicates, and the tabletop commands that state them."""

import re
from enum import StrEnum

import msgspec

BIN = "bin"
MAX_NAME_CHARS = 64
MAX_COMMAND_CHARS = 1000

_COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey")
_SYNONYMS = {
    "block": "cube",
    "sphere": "ball",
    "violet": "purple",
    "gray": "grey",
    "one": "object",
    "thing": "object",
    "box": BIN,
    "basket": BIN,
    "container": BIN,
    "tray": BIN,
}
_UNSPECIFIC = frozenset({"the", "a", "an", "object"})


class Relation(StrEnum):
    LIFTED = "lifted"
    IN = "in"


class Predicate(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One fact that must hold when an episode ends, such as `in(red cube, bin)`."""

    relation: Relation
    subject: str
    target: str | None = None

    def __post_init__(self) -> None:
        if self.relation not in tuple(Relation):
            raise ValueError(f"unknown relation {self.relation!r}; choose from: {', '.join(Relation)}")
        _check_name("subject", self.subject, "red cube")
        if self.relation == Relation.IN:
            _check_name("target", self.target, BIN)
        elif self.target is not None:
            raise ValueError(f"the relation '{self.relation}' takes no target; only '{Relation.IN}' does")

    def __str__(self) -> str:
        place = f" the {self.target}" if self.target else ""
        return f"the {self.subject} is {self.relation}{place}"


def _check_name(field: str, name: str | None, example: str) -> None:
    if name is None or len(name) > MAX_NAME_CHARS or not name.isprintable() or not re.search(r"\w", name):
        raise ValueError(f"{field} must name an object in 1 to {MAX_NAME_CHARS} characters, such as {example!r}")


def _words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall(r"\w+|[^\w\s]", text.lower())]


def describes(description: str, label: str) -> bool:
    """Whether `description` ("the red block", "cube") fits an object labelled `label` ("red cube")."""
    return set(_words(description)) - _UNSPECIFIC <= set(_words(label))


_COLOUR = "|".join(_COLOURS)
_NAME = rf"(?:(?:{_COLOUR}) (?:cube|cylinder|ball|object)|cube|cylinder|ball)"
_AND = r"(?:[,;.] )?(?:and then |and |then )|[,;.] "
_OBJECTS = rf"(?P<objects>it |them |(?:both )?(?:the |an? )?{_NAME} (?:(?:{_AND})(?:the |an? )?{_NAME} )*)"
_LIFT = re.compile(
    rf"(?:(?:pick|lift|raise) (?:up )?|grab |grasp |take ){_OBJECTS}(?:up )?(?:(?:off|from) the table )?"
)
_PUT = re.compile(rf"(?P<verb>(?:put|place|drop|move) )?{_OBJECTS}(?:in to|into|inside|in) (?:the |a )?{BIN} ")
_JOIN = re.compile(rf"(?:{_AND})(?:please )?")
_OPENING = re.compile(
    r"(?:(?:hey|hi|hello|ok|okay|now|robot|wakeline|please|kindly|first) (?:[,!:] )?)*"
    r"(?P<request>(?:can|could|would|will) you )?"
    r"(?:i (?:want|need|would like|['’] d like) you to )?(?:please |kindly )?"
)
_CLOSING = re.compile(r"(?:(?:please|thanks|thank you|for me|now|[,.!?…]) )*")


def parse_goal(task: str) -> tuple[Predicate, ...]:
    """The goal that `task` commands; empty unless all of it is a tabletop command."""
    task = task.strip()
    if len(task) > MAX_COMMAND_CHARS:
        return ()
    text = "".join(f"{word} " for word in _words(task))
    opening = _OPENING.match(text)
    assert opening is not None
    # "Could you lift the cube?" asks for it; "lift the cube?" only wonders.
    if "?" in text and not opening["request"]:
        return ()

    placed: list[str] = []
    held: list[str] = []
    position = opening.end()
    while clause := _LIFT.match(text, position) or _PUT.match(text, position):
        names = re.findall(_NAME, clause["objects"]) or held
        if not names or (held and names != held):
            return ()
        if clause.re is _LIFT:
            held = names
        elif clause["verb"] or (placed and not held):
            placed, held = placed + names, []
        else:
            return ()
        if _CLOSING.fullmatch(text, clause.end()):
            return _goal(placed, held)
        if not (join := _JOIN.match(text, clause.end())):
            return ()
        position = join.end()
    return ()


def _goal(placed: list[str], held: list[str]) -> tuple[Predicate, ...]:
    if len(held) > 1 or set(held) & set(placed):
        return ()
    return (
        *(Predicate(Relation.IN, name, BIN) for name in dict.fromkeys(placed)),
        *(Predicate(Relation.LIFTED, name) for name in held),
    )
