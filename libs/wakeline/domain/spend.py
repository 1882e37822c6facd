"""What has been spent on models, and the caps on it."""

import msgspec

from wakeline.bus import Endpoint
from wakeline.domain.models import Usage
from wakeline.log import Event, Kind, Stamp, Value

EVERYONE = "*"


class Amount(Value, frozen=True):
    """A priced model draws on USD, and an unpriced one on tokens, so that neither slips past a cap."""

    micro_usd: int = 0
    tokens: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.micro_usd + other.micro_usd, self.tokens + other.tokens)

    def __neg__(self) -> "Amount":
        return Amount(-self.micro_usd, -self.tokens)

    def __sub__(self, other: "Amount") -> "Amount":
        return self + -other

    def covers(self, other: "Amount") -> bool:
        """A debt in one unit does not hold up what needs only the other."""
        return (other.micro_usd <= max(self.micro_usd, 0)) and (other.tokens <= max(self.tokens, 0))


class SliceTaken(Event, frozen=True):
    """A replica of `models` takes a part of the caps to spend from memory. A negative amount gives some back."""

    day: str
    actor: str
    amount: Amount


Allowance = dict[tuple[str, str], Amount]
"""What has been taken in one month, by (the day or the month, the actor or EVERYONE)."""


def scopes(day: str, actor: str) -> list[tuple[str, str]]:
    return [(period, who) for period in (day, day[:7]) for who in (EVERYONE, actor)]


def evolve(taken: Allowance, event: SliceTaken, stamp: Stamp) -> Allowance:
    return taken | {scope: taken.get(scope, Amount()) + event.amount for scope in scopes(event.day, event.actor)}


ALLOWANCE = Kind[Allowance, SliceTaken]("allowance", SliceTaken, lambda _: {}, evolve)


class ModelCalled(Event, frozen=True):
    """A call outside any episode. An episode's calls are in its own commits."""

    by: str
    purpose: str
    model: str
    usage: Usage
    tier: str = ""
    error: str = ""


LEDGER = Kind[None, ModelCalled]("ledger", ModelCalled, lambda _: None, lambda state, event, stamp: None)


class Totals(msgspec.Struct):
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    usd: float
    """Of priced models."""
    unpriced_tokens: int
    calls: int


class Savings(msgspec.Struct):
    grounded_turns: int
    grounding_tokens: int | None
    grounding_usd: float | None
    tiering_usd: float
    method: str


class CapView(msgspec.Struct):
    name: str
    """Such as "daily_usd", or "daily_usd of ada"."""
    limit: float
    used: float
    left: float
    held: float = 0
    """Of what is left, the part that running or crashed replicas of `models` have set aside."""


class Spend(Totals):
    today: Totals
    month: Totals
    yours: Totals
    """The asker's own part, in all."""
    yours_today: Totals
    yours_month: Totals
    by_model: dict[str, Totals]
    caps: list[CapView]
    """The overall caps, and the asker's own."""
    saved: Savings


SPEND = Endpoint[str, Spend]("analyzer.spend", str, Spend)
"""Takes the name of whoever asks."""
