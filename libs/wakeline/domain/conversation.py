"""A conversation: one person's turns, and how each was answered."""

from msgspec.structs import replace

from wakeline.bus import Endpoint
from wakeline.domain.episode.commands import Report, Start
from wakeline.domain.episode.view import UsageView
from wakeline.log import Event, Kind, Stamp, Value


class TurnTaken(Event, frozen=True):
    id: str
    message: str
    reply: str | None = None
    """None when the reply is the episode's answer."""
    intent: str | None = None
    episode: str | None = None


class Conversation(Value, frozen=True):
    id: str
    owner: str = ""
    turns: tuple[TurnTaken, ...] = ()


def evolve(conversation: Conversation, event: TurnTaken, stamp: Stamp) -> Conversation:
    return replace(conversation, owner=conversation.owner or stamp.actor, turns=(*conversation.turns, event))


CONVERSATION = Kind[Conversation, TurnTaken]("conversation", TurnTaken, Conversation, evolve)


class Turn(Value, frozen=True):
    id: str
    actor: str
    may_act: bool
    conversation: str | None
    message: str


class StartInConversation(Value, frozen=True):
    id: str
    actor: str
    start: Start


class ChatReply(Value, frozen=True, omit_defaults=False):
    conversation_id: str
    reply: str
    grounded: bool
    """True when no model was called."""
    intent: str | None
    tier: str | None
    usage: UsageView
    episode_id: str | None


CHAT = Endpoint[Turn, ChatReply]("router.chat", Turn, ChatReply)
START_IN_CONVERSATION = Endpoint[StartInConversation, Report]("router.start", StartInConversation, Report)
