"""The rules of the daily and monthly caps."""

import math
from collections.abc import Iterator

import msgspec

from wakeline.domain.models import Model, Usage
from wakeline.domain.spend import EVERYONE, Allowance, Amount, SliceTaken, scopes
from wakeline.log import Stamp
from wakeline.settings.config import SpendCaps

_UNLIMITED = 1 << 60
_LONGEST_ANSWER = 128_000
_UNLIMITED_SHARE = 4
OUTPUT_LIMIT = 16_384
_SHORTEST_ANSWER = 16
_SLICES = 100
"""A slice is what is needed now, and a hundredth of what is left."""

Limits = dict[tuple[str, str], Amount]


def limits(settings: SpendCaps, day: str, actor: str) -> Limits:
    found = {}
    for period, who in scopes(day, actor):
        caps = settings if who == EVERYONE else settings.of(actor)
        daily = period == day
        usd = caps.daily_usd if daily else caps.monthly_usd
        tokens = caps.daily_unpriced_tokens if daily else caps.monthly_unpriced_tokens
        micro_usd = _UNLIMITED if usd is None else min(round(usd * 1e6), _UNLIMITED)
        found[period, who] = Amount(micro_usd, _UNLIMITED if tokens is None else tokens)
    return found


def _remainders(caps: Limits, taken: Allowance) -> Iterator[tuple[tuple[str, str], Amount]]:
    return ((scope, cap - taken.get(scope, Amount())) for scope, cap in caps.items())


def left(caps: Limits, taken: Allowance) -> Amount:
    """Under the tightest cap."""
    remainders = [amount for _, amount in _remainders(caps, taken)]
    return Amount(min(each.micro_usd for each in remainders), min(each.tokens for each in remainders))


def tightest(caps: Limits, taken: Allowance, priced: bool) -> str:
    (period, who), _ = min(_remainders(caps, taken), key=lambda each: each[1].micro_usd if priced else each[1].tokens)
    cap, how_often = caps[period, who], "daily" if period.count("-") == 2 else "monthly"
    size = f"${cap.micro_usd / 1e6:g}" if priced else f"{cap.tokens:,} tokens for unpriced models"
    return f"the {how_often} cap of {size}" + ("" if who == EVERYONE else f" for {who}")


def cost(usage: Usage) -> Amount:
    return Amount(tokens=usage.tokens) if usage.usd is None else Amount(math.ceil(round(usage.usd * 1e6, 6)))


class Output(msgspec.Struct, frozen=True):
    """What bounds a request's answer."""

    limit: int | None = None
    choices: int = 1
    window: int | None = None


class Plan(msgspec.Struct, frozen=True):
    reserve: Amount
    output_limit: int | None = None
    """To add to the request."""
    reduced: bool = False


def plan(model: Model, input_tokens: int, output: Output, available: Amount, in_flight: Amount) -> Plan | None:
    """The worst case of one attempt, which is what gets set aside; None if it does not fit.

    A request with no limit goes as it is while such worst cases take only a small share. Otherwise it is given one.
    """

    def costs(output_tokens: int) -> Amount:
        return cost(model.usage(input_tokens, output_tokens * output.choices))

    if output.limit is not None:
        return Plan(costs(output.limit)) if available.covers(costs(output.limit)) else None
    longest, whole = min(output.window or _LONGEST_ANSWER, _LONGEST_ANSWER), available + in_flight
    share = Amount(whole.micro_usd // _UNLIMITED_SHARE, whole.tokens // _UNLIMITED_SHARE) - in_flight
    if share.covers(costs(longest)):
        return Plan(costs(longest))
    if not available.covers(costs(_SHORTEST_ANSWER)):
        return None
    room, wanted = available - costs(0), min(longest, OUTPUT_LIMIT)
    affordable = (room.micro_usd - 1) / max(model.output_price or 0, 1e-9) if model.priced else room.tokens
    limit = max(_SHORTEST_ANSWER, min(int(affordable / output.choices), wanted))
    return Plan(costs(limit), limit, reduced=limit < wanted)


class Take(msgspec.Struct, frozen=True):
    day: str
    actor: str
    caps: Limits
    needed: Amount


def take(taken: Allowance, wanted: Take, stamp: Stamp) -> list[SliceTaken]:
    remaining, needed = left(wanted.caps, taken), wanted.needed
    if not remaining.covers(needed):
        return []
    spare = remaining - needed
    extra = Amount(
        spare.micro_usd // _SLICES if needed.micro_usd else 0, spare.tokens // _SLICES if needed.tokens else 0
    )
    return [SliceTaken(wanted.day, wanted.actor, needed + extra)]


def settle(taken: Allowance, settled: SliceTaken, stamp: Stamp) -> list[SliceTaken]:
    """Giving back is always allowed, and so is owning up to an answer that cost more than was set aside."""
    return [settled] if settled.amount != Amount() else []
