"""Replicas' purses on one real log."""

import asyncio
import time

import pytest

from wakeline.domain.models import Model
from wakeline.errors import OverBudget
from wakeline.models.caps import Output
from wakeline.models.purse import Purse
from wakeline.settings.config import SpendCaps

MODEL = Model("m", 1, 10)


@pytest.mark.parametrize("cap", [2, 20])
@pytest.mark.parametrize("outputs", [[Output()], [Output(choices=16)], [Output(), Output(120_000)]])
async def test_the_longest_answers_on_three_replicas_stay_under_the_cap(log, cap, outputs):
    spent = []

    async def spend(purse, output):
        with pytest.raises(OverBudget):
            while True:
                reservation = await purse.reserve("ada", MODEL, 100, output)
                await asyncio.sleep(0.005)
                usage = MODEL.usage(100, (output.limit or reservation.plan.output_limit or 128_000) * output.choices)
                spent.append(usage.usd)
                purse.settle(reservation, usage)

    purses = [Purse(log, SpendCaps(daily_usd=cap)) for _ in range(3)]
    await asyncio.gather(*(spend(purse, output) for purse in purses for output in outputs * 3))
    assert 0.9 * cap < sum(spent) <= cap + 1e-9


async def test_a_token_over_its_own_cap_does_not_wait_for_others_calls(log):
    purse = Purse(log, SpendCaps.model_validate({"tokens": {"bob": {"daily_usd": 0}}}))
    await purse.reserve("ada", MODEL, 100, Output())
    with pytest.raises(OverBudget, match="for bob"):
        await asyncio.wait_for(purse.reserve("bob", MODEL, 100, Output()), 20)


async def test_a_new_day_has_a_new_cap_within_the_months(log, monkeypatch):
    purse, gmtime, allowed = Purse(log, SpendCaps(daily_usd=1, monthly_usd=1.5)), time.gmtime, []
    for date in ("2027-01-30", "2027-01-30", "2027-01-31", "2027-02-01"):
        monkeypatch.setattr(
            time, "gmtime", lambda *at, date=date: gmtime(*at) if at else time.strptime(date, "%Y-%m-%d")
        )
        calls = 0
        with pytest.raises(OverBudget):
            while True:
                purse.settle(await purse.reserve("ada", MODEL, 0, Output(25_000)), MODEL.usage(0, 25_000))
                calls += 1
        allowed.append(calls)
        await purse.tidy()
    assert allowed == [4, 0, 2, 4]
