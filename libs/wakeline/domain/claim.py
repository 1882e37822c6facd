"""A claim: the one record of whether a world-mutating or costly call began, and how it ended."""

from msgspec.structs import replace

from wakeline.domain.calls import Outcome
from wakeline.log import Event, Kind, Stamp, Value


class CallClaimed(Event, frozen=True):
    host: str


class ClaimVoided(Event, frozen=True):
    """Written in place of a claim, so that the call can never begin."""

    outcome: Outcome


class ClaimSettled(Event, frozen=True):
    outcome: Outcome


class LateResultKept(Event, frozen=True):
    """The real result of a call that had been given up for lost. It is evidence, and changes nothing."""

    outcome: Outcome


ClaimEvent = CallClaimed | ClaimVoided | ClaimSettled | LateResultKept


class Claim(Value, frozen=True):
    id: str
    host: str = ""
    outcome: Outcome | None = None
    late: Outcome | None = None


def evolve(claim: Claim, event: ClaimEvent, stamp: Stamp) -> Claim:
    match event:
        case CallClaimed():
            return replace(claim, host=event.host)
        case ClaimVoided() | ClaimSettled():
            return replace(claim, outcome=event.outcome)
        case LateResultKept():
            return replace(claim, late=event.outcome)


def decide(claim: Claim, wanted: ClaimEvent, stamp: Stamp) -> list[ClaimEvent]:
    """Hosts and planners both write claims, so the rule lives here: first to open it, and first to settle it, wins."""
    match wanted:
        case CallClaimed() | ClaimVoided():
            allowed = not claim.host and claim.outcome is None
        case ClaimSettled():
            allowed = bool(claim.host) and claim.outcome is None
        case LateResultKept():
            allowed = bool(claim.host) and claim.outcome not in (None, wanted.outcome) and claim.late is None
    return [wanted] if allowed else []


CLAIM = Kind[Claim, ClaimEvent]("claim", ClaimEvent, Claim, evolve)
