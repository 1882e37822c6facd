"""A turn is recorded once, and what a model is shown of the earlier ones."""

from wakeline.domain.conversation import Conversation, TurnTaken
from wakeline.errors import Invalid
from wakeline.log import Stamp

_HISTORY_STEP = 8


def earlier(conversation: Conversation, id: str, message: str) -> TurnTaken | None:
    """The turn that was taken under the same Idempotency-Key, if any."""
    turn = next((turn for turn in conversation.turns if turn.id == id), None)
    if turn and turn.message != message:
        raise Invalid("this Idempotency-Key was used before, for a different request")
    return turn


def decide(conversation: Conversation, turn: TurnTaken, stamp: Stamp) -> list[TurnTaken]:
    return [] if earlier(conversation, turn.id, turn.message) else [turn]


def remembered(conversation: Conversation) -> tuple[TurnTaken, ...]:
    """The last 8 to 15 turns. The window moves in steps, so that most prompts start as the one before did."""
    steps = max(len(conversation.turns) // _HISTORY_STEP - 1, 0)
    return conversation.turns[steps * _HISTORY_STEP :]
