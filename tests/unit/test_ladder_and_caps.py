"""The pure parts of choosing a model and paying for it."""

import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.domain.conversation import Conversation, TurnTaken, shorten
from wakeline.domain.models import Availability, Model
from wakeline.domain.spend import Amount, evolve
from wakeline.domain.tiers import Tier, tier_for
from wakeline.log import Stamp
from wakeline.models import caps
from wakeline.models.breaker import Breaker
from wakeline.models.ladder import Rung, ladder
from wakeline.models.provider import retry_after_s
from wakeline.redaction import Redactor
from wakeline.router.rules import remembered
from wakeline.settings.config import SpendCaps

STAMP = Stamp(0, "")
PRICE = st.none() | st.floats(0, 100)


@pytest.mark.parametrize(
    ("text", "more", "tier"),
    [
        ("analyze this rollout", {}, "reasoning"),
        ("Diagnose the failure", {"tools": True}, "reasoning"),
        ("why is my camera calibration drifting?", {}, "reasoning"),
        ("run stage\n" * 10_000 + "what went wrong?", {}, "reasoning"),
        ("run stage\n" * 10_000, {}, "standard"),
        ("write a script that renames files", {}, "standard"),
        ("thanks!", {"tools": True}, "standard"),
        ("what is a quaternion?", {}, "cheap"),
        ("analyze this", {"images": True}, "vision"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_tiers(text, more, tier):
    assert tier_for(text, **more) == tier


rungs = st.builds(
    Rung,
    st.builds(Model, st.uuids().map(str), PRICE, PRICE),
    st.just("p"),
    st.sets(st.sampled_from(Tier)).map(tuple),
    st.sampled_from(Availability),
)


@given(st.lists(rungs, max_size=6), st.sampled_from(Tier))
def test_a_ladder_is_capable_models_from_the_cheapest_up(models, tier):
    chosen = ladder(models, tier)
    usable = [rung.price for rung in chosen if rung.status is not Availability.UNAVAILABLE]
    assert usable == sorted(usable) == [rung.price for rung in chosen[: len(usable)]]
    assert all(rung in chosen for rung in models if tier in rung.tiers)
    assert bool(chosen) == (any(tier in rung.tiers for rung in models) if tier is Tier.VISION else bool(models))
    if tier in (Tier.VISION, Tier.REASONING) and any(tier in rung.tiers for rung in models):
        assert all(tier in rung.tiers for rung in chosen)


@given(
    st.builds(Model, st.just("m"), PRICE, PRICE),
    st.integers(1, 10**5),
    st.builds(caps.Output, st.none() | st.integers(1, 10**5), st.integers(1, 16), st.none() | st.integers(100, 10**6)),
    st.integers(-10, 10**8),
    st.integers(0, 10**7),
)
def test_whatever_an_attempt_may_write_is_set_aside(model, tokens, output, left, in_flight):
    if plan := caps.plan(model, tokens, output, Amount(left, left), Amount(in_flight, in_flight)):
        longest = output.limit or plan.output_limit or min(output.window or 128_000, 128_000)
        assert plan.reserve == caps.cost(model.usage(tokens, longest * output.choices))
        assert Amount(left, left).covers(plan.reserve)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["2027-01-01", "2027-01-02"]), st.sampled_from(["ada", "bob"]), st.integers(1, 4 * 10**6)
        )
    )
)
def test_slices_never_add_up_to_more_than_a_cap(requests):
    settings = SpendCaps.model_validate(
        {"daily_usd": 8, "monthly_usd": 12, "each_token": {"daily_usd": 6}, "tokens": {"Bob": {"monthly_usd": 3}}}
    )
    taken, granted = {}, []
    for day, actor, micro_usd in requests:
        for event in caps.take(
            taken, caps.Take(day, actor, caps.limits(settings, day, actor), Amount(micro_usd)), STAMP
        ):
            taken = evolve(taken, event, STAMP)
            granted.append(event)

    def usd(keep):
        return sum(event.amount.micro_usd for event in granted if keep(event)) / 1e6

    assert usd(lambda _: True) <= 12 and usd(lambda each: each.actor == "bob") <= 3
    assert usd(lambda each: each.day == "2027-01-01") <= 8
    assert usd(lambda each: (each.day, each.actor) == ("2027-01-02", "ada")) <= 6
    assert granted or not requests or all(actor == "bob" and micro_usd > 3e6 for _, actor, micro_usd in requests)


def test_a_breaker_opens_lets_one_probe_through_and_closes():
    breaker = Breaker()
    for _ in range(5):
        assert breaker.closed_from == 0
        breaker.sending(0)
        breaker.failed(0)
    assert breaker.closed_from == 5
    breaker.sending(5)
    breaker.failed(6)
    assert breaker.closed_from == 15
    breaker.sending(15)
    breaker.succeeded()
    breaker.sending(16)
    assert breaker.closed_from == 0


def test_retry_after_is_seconds_or_a_date():
    assert [retry_after_s(header) for header in ("7", "0.5", "-3", "soon", "", "nan")] == [7, 0.5, 0, 0, 0, 0]
    assert 50 < retry_after_s(formatdate(time.time() + 100, usegmt=True)) <= 100


@given(st.integers(0, 30_000), st.integers(0, 30_000))
def test_a_cut_paste_keeps_its_ends_and_no_part_of_a_secret(before, after):
    message, left_out = shorten(f"head {'.' * before}QQQQQQQQQQQQ{'.' * after} tail", Redactor(["QQQQQQQQQQQQ"]))
    assert message.startswith("head") and message.endswith("tail") and "Q" not in message and len(message) <= 32_000
    assert bool(left_out) == ("left out" in message)


def test_most_prompts_start_as_the_one_before_did():
    turns = tuple(TurnTaken(str(number), "") for number in range(100))
    windows = [remembered(Conversation("c", "ada", turns[:count])) for count in range(8, 100)]
    assert {len(window) for window in windows} == set(range(8, 16)) and len({window[0] for window in windows}) == 12
