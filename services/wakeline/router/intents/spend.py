"""Tokens, cost and what is left of the caps."""

from wakeline.domain.spend import CapView, Totals
from wakeline.intents import Answer, Ask, Filter, Period, State
from wakeline.router.intents import episodes
from wakeline.router.intents.declare import built_in
from wakeline.router.intents.wording import counted, dollars, listing


@built_in(Filter.PERIOD, Filter.MODEL, Filter.EPISODE, Filter.MINE, one_filter=True)
async def spend(state: State, ask: Ask) -> str | Answer:
    """Tokens, cost or budget left."""
    if ask.episode or ask.mine:
        return await _of_episode(state, ask)
    spent = await state.spend()
    if ask.model:
        totals = spent.by_model.get(ask.model)
        return f"On {ask.model}, in all: {_totals(totals)}." if totals else f"Nothing has been spent on {ask.model}."
    periods = {Period.TODAY: spent.today, Period.MONTH: spent.month, None: spent}
    items = [
        f"{f'{period} (UTC)' if period else 'in all'}: {_totals(totals)}"
        for period, totals in periods.items()
        if ask.period in (None, period)
    ]
    caps = listing("Caps:", [_cap(cap) for cap in spent.caps]) if spent.caps else "There are no caps."
    yours = {Period.TODAY: spent.yours_today, Period.MONTH: spent.yours_month, None: spent.yours}[ask.period]
    own = f"By you, {ask.period or 'in all'}: {_totals(yours)}."
    return f"{listing('Spent on models, by everyone:', items)}\n{own}\n{caps}"


async def _of_episode(state: State, ask: Ask) -> str | Answer:
    episode = await episodes.find(state, ask)
    if isinstance(episode, str):
        return episode
    usage = episode.usage
    cost = "its model has no price" if usage.usd is None else dollars(usage.usd)
    tokens = f"{'about ' if usage.estimated else ''}{usage.input_tokens:,} input and {usage.output_tokens:,} output"
    return Answer(f"{episode.id} has used {tokens} tokens: {cost}.", episode.id)


def _totals(totals: Totals) -> str:
    unpriced = f" ({totals.unpriced_tokens:,} of them have no price)" if totals.unpriced_tokens else ""
    tokens = f"{totals.input_tokens:,} input and {totals.output_tokens:,} output tokens{unpriced}"
    return f"{dollars(totals.usd)}, {tokens}, {counted(totals.calls, 'call')}"


def _cap(cap: CapView) -> str:
    if "usd" in cap.name.split()[0]:
        return f"{cap.name}: {dollars(cap.left)} left of {dollars(cap.limit)}"
    return f"{cap.name}: {cap.left:,.0f} left of {cap.limit:,.0f}"
