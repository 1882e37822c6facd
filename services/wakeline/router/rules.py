"""Which intent a turn has. A rule must account for the whole turn, or the turn is not grounded."""

import re
from enum import StrEnum

import msgspec

from wakeline.domain.conversation import Conversation, TurnTaken
from wakeline.errors import Invalid
from wakeline.log import Stamp
from wakeline.robotics.goals import parse_goal

_MAX_GROUNDED_CHARS = 1000


class Intent(StrEnum):
    STATUS = "status"
    EPISODE_STATUS = "episode_status"
    START_TASK = "start_task"


class Reading(msgspec.Struct, frozen=True):
    intent: Intent
    episode: str | None = None
    task: str | None = None
    robot: str | None = None


_OPENING = r"(?:(?:hi|hey|hello|ok|please|pls|so) )*(?:(?:can|could) you )?(?:(?:show|tell|give) me )?"
_CLOSING = r"(?: (?:please|pls|thanks))*"
_NOW = r"(?: (?:right )?now| at the moment| atm| currently)?"
_WHAT_IS = r"(?:what is|what s|whats)"
_EPISODE = r"(?:(?:the |my |that )?(?:last|latest|newest|most recent) (?:episode|task|run)|(?:episode )?ep_[0-9a-f]+)"
_RESULT = r"(?:status|state|result|outcome)"
_WORDINGS = {
    Intent.STATUS: [
        rf"(?:{_WHAT_IS} )?(?:the )?(?:current |overall |system )?(?:status|sitrep){_NOW}",
        rf"(?:{_WHAT_IS}|is anything|anything) (?:currently )?(?:running|going on|happening|active|in progress){_NOW}",
    ],
    Intent.EPISODE_STATUS: [
        rf"(?:{_WHAT_IS} )?(?:the )?{_RESULT} (?:of |for )?{_EPISODE}",
        rf"{_EPISODE}(?: {_RESULT})?",
        rf"how (?:did|is) {_EPISODE}(?: go| going| doing| end)?",
        rf"(?:is|has|did) {_EPISODE} (?:done|finish(?:ed)?|completed?|succeed(?:ed)?|work|pass|still running)(?: yet)?",
    ],
}
_PATTERNS = {intent: re.compile(f"{_OPENING}(?:{'|'.join(each)}){_CLOSING}") for intent, each in _WORDINGS.items()}
_ON_ROBOT = re.compile(r"(?P<task>.*\S) (?:on|with|using) (?:robot )?(?P<robot>[\w-]+)[.!]?", re.IGNORECASE)


def read(message: str, robots: set[str]) -> Reading | None:
    if len(message) > _MAX_GROUNDED_CHARS:
        return None
    if parse_goal(message):
        return Reading(Intent.START_TASK, task=message)
    named = _ON_ROBOT.fullmatch(message.strip())
    if named and named["robot"] in robots and parse_goal(named["task"]):
        return Reading(Intent.START_TASK, task=named["task"], robot=named["robot"])
    words = re.findall(r"\w+", message.lower())
    for intent, pattern in _PATTERNS.items():
        if pattern.fullmatch(" ".join(words)):
            return Reading(intent, episode=next((word for word in words if word.startswith("ep_")), None))
    return None


def earlier(conversation: Conversation, id: str, message: str) -> TurnTaken | None:
    """The turn that was taken under the same Idempotency-Key, if any."""
    turn = next((turn for turn in conversation.turns if turn.id == id), None)
    if turn and turn.message != message:
        raise Invalid("this Idempotency-Key was used before, for a different request")
    return turn


def decide(conversation: Conversation, turn: TurnTaken, stamp: Stamp) -> list[TurnTaken]:
    return [] if earlier(conversation, turn.id, turn.message) else [turn]
