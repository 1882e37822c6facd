"""The models to try for a request, in order: the cheapest capable one first."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec

from wakeline.domain.models import Availability, Model
from wakeline.domain.tiers import Tier

_STRENGTH = {Tier.CHEAP: 0, Tier.STANDARD: 1, Tier.REASONING: 2}
_INPUT_SHARE = 0.75
"""Prices are compared for three tokens read to one written."""


class Rung(msgspec.Struct, frozen=True):
    model: Model
    provider: str
    tiers: tuple[Tier, ...] = ()
    status: Availability = Availability.UNKNOWN
    context_window: int | None = None
    thinking_off: dict[str, Any] = {}
    real_frames: bool = False

    @property
    def price(self) -> float:
        """Unknown is not free, so it sorts last."""
        given = self.model
        if given.input_price is None or given.output_price is None:
            return math.inf
        return _INPUT_SHARE * given.input_price + (1 - _INPUT_SHARE) * given.output_price


def ladder(rungs: Iterable[Rung], tier: Tier) -> list[Rung]:
    """A model of a stronger tier is capable too. Weaker ones are used only if no model is capable."""
    if tier is Tier.VISION:
        capable = [rung for rung in rungs if Tier.VISION in rung.tiers]
    else:
        rungs = list(rungs)
        needed = min(_STRENGTH[tier], max(map(_strength, rungs), default=0))
        capable = [rung for rung in rungs if _strength(rung) >= needed]
    return sorted(
        capable, key=lambda rung: (rung.status is Availability.UNAVAILABLE, rung.price, tier not in rung.tiers)
    )


def _strength(rung: Rung) -> int:
    """A model with no tiers is taken as standard. One that is listed only for vision is kept for that."""
    return max((_STRENGTH.get(tier, -1) for tier in rung.tiers), default=_STRENGTH[Tier.STANDARD])
