"""This replica's slices of the caps. An attempt's worst case is set aside in memory before it is sent."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from wakeline.domain.models import Model, Usage
from wakeline.domain.spend import ALLOWANCE, Allowance, Amount, SliceTaken, evolve
from wakeline.errors import OverBudget
from wakeline.log import Aggregate, Log, Stamp
from wakeline.models import caps
from wakeline.settings.config import SpendCaps

_IDLE_S = 60
_QUEUE_S = 60
_HOARD = 50
"""More than a fiftieth of what is left goes back within a second, since a crash would strand it."""
_ACTOR = "models"


@dataclass
class _Slice:
    day: str
    actor: str
    limits: caps.Limits
    month: Aggregate[Allowance, SliceTaken]
    free: Amount = field(default_factory=Amount)
    in_flight: Amount = field(default_factory=Amount)
    calls: int = 0
    used_at: float = field(default_factory=time.monotonic)
    _left: tuple[int, Amount] | None = None

    def left(self) -> Amount:
        if self._left is None or self._left[0] != self.month.sequence:
            self._left = (self.month.sequence, caps.left(self.limits, self.month.state))
        return self._left[1]


@dataclass(frozen=True, slots=True)
class Reservation:
    slice: _Slice
    plan: caps.Plan


class Purse:
    def __init__(self, log: Log, settings: SpendCaps) -> None:
        self._log = log
        self._settings = settings
        self._months: dict[str, Aggregate[Allowance, SliceTaken]] = {}
        self._slices: dict[tuple[str, str], _Slice] = {}
        self._lock = asyncio.Lock()
        self._settled: asyncio.Event | None = None

    async def reserve(self, actor: str, model: Model, input_tokens: int, output: caps.Output) -> Reservation:
        """Raises OverBudget. If calls in flight hold what is needed, it waits for them first."""
        day, deadline = _today(), time.monotonic() + _QUEUE_S
        mine = self._slices.get((day, actor)) or await self._open(day, actor)

        def planned() -> caps.Plan | None:
            plan = caps.plan(model, input_tokens, output, mine.left() + mine.free, mine.in_flight)
            return (
                None
                if plan and plan.reduced and not Amount().covers(_same_unit(mine.in_flight, plan.reserve))
                else plan
            )

        while not ((plan := planned()) and mine.free.covers(plan.reserve)):
            async with self._lock:
                await mine.month.refresh()
                if time.monotonic() > deadline or not caps.plan(
                    model, input_tokens, output, self._at_best(mine), Amount()
                ):
                    cap = caps.tightest(mine.limits, mine.month.state, priced=model.priced)
                    raise OverBudget(f"this request would go over {cap}; [spend] in wakeline.toml sets the caps")
                if (plan := planned()) is None or plan.reduced:
                    await self._give_back([each for each in self._slices.values() if each is not mine])
                if plan := planned():
                    await self._top_up(mine, plan.reserve)
                    continue
            self._settled = self._settled or asyncio.Event()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), 1)
        mine.free -= plan.reserve
        mine.in_flight += plan.reserve
        mine.calls += 1
        return Reservation(mine, plan)

    def settle(self, reservation: Reservation, usage: Usage) -> None:
        mine = reservation.slice
        mine.free += reservation.plan.reserve - caps.cost(usage)
        mine.in_flight -= reservation.plan.reserve
        mine.calls -= 1
        mine.used_at = time.monotonic()
        if self._settled:
            self._settled.set()
            self._settled = None

    async def tidy(self) -> None:
        """Return what is idle or that other replicas may need, and record debts."""
        async with self._lock:
            idle_since, due = time.monotonic() - _IDLE_S, []
            for each in self._slices.values():
                hoarding = not each.left().covers(Amount(_HOARD * each.free.micro_usd, _HOARD * each.free.tokens))
                if min(each.free.micro_usd, each.free.tokens) < 0 or hoarding or each.used_at < idle_since:
                    due.append(each)
            await self._give_back(due)
            # An earlier day's slice is done with once it has been idle for longer than a request may queue.
            today, long_ago = _today(), idle_since - _QUEUE_S
            for key, each in list(self._slices.items()):
                if each.day < today and not each.calls and each.used_at < long_ago:
                    del self._slices[key]
            self._months = {each.day[:7]: each.month for each in self._slices.values()}

    async def close(self) -> None:
        async with self._lock:
            await self._give_back(list(self._slices.values()))

    def _at_best(self, mine: _Slice) -> Amount:
        """What would be left if nothing that this replica holds were spent."""
        taken = mine.month.state
        for each in self._slices.values():
            taken = evolve(taken, SliceTaken(each.day, each.actor, -(each.free + each.in_flight)), Stamp(0, ""))
        return caps.left(mine.limits, taken)

    async def _open(self, day: str, actor: str) -> _Slice:
        async with self._lock:
            if day[:7] not in self._months:
                self._months[day[:7]] = await Aggregate.load(self._log, ALLOWANCE, day[:7])
            fresh = _Slice(day, actor, caps.limits(self._settings, day, actor), self._months[day[:7]])
            return self._slices.setdefault((day, actor), fresh)

    async def _top_up(self, mine: _Slice, wanted: Amount) -> None:
        short = _same_unit(wanted - mine.free, wanted)
        needed = Amount(max(short.micro_usd, 0), max(short.tokens, 0))
        if needed != Amount():
            mine.used_at = time.monotonic()
            for taken in await mine.month.apply(
                caps.take, caps.Take(mine.day, mine.actor, mine.limits, needed), _ACTOR
            ):
                mine.free += taken.amount

    async def _give_back(self, slices: list[_Slice]) -> None:
        for each in slices:
            # Emptied first: if the commit is in doubt, the amount is lost to this replica rather than spent twice.
            returned, each.free = each.free, Amount()
            await each.month.apply(caps.settle, SliceTaken(each.day, each.actor, -returned), _ACTOR)


def _today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


def _same_unit(amount: Amount, like: Amount) -> Amount:
    return Amount(amount.micro_usd if like.micro_usd else 0, amount.tokens if like.tokens else 0)
