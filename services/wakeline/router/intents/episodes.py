"""What is running, what has run, and what waits for a person."""

import asyncio
from dataclasses import replace

import msgspec

from wakeline.domain.calls import CallStatus, StopReason
from wakeline.domain.episode.events import Status
from wakeline.domain.episode.view import EpisodeView
from wakeline.errors import NotFound
from wakeline.intents import Answer, Ask, Filter, State
from wakeline.router.intents import selection
from wakeline.router.intents.declare import built_in
from wakeline.router.intents.wording import LISTED, NO_DRIVES, brief, counted, listing

_MOST_LISTED = 100
_WHICH_ONE = (Filter.EPISODE, Filter.STATUSES, Filter.MINE, Filter.SCENE, Filter.ROBOT, Filter.PERIOD)
_REASONS = {
    StopReason.GOAL_NOT_MET: "the checker found the goal not met",
    StopReason.CHECK_FAILED: "the goal could not be checked",
    StopReason.GAVE_UP: "the planner gave up",
    StopReason.MODEL_ERROR: "the model gave no usable answer",
    StopReason.REPEATED_FAILURE: "a call kept failing",
    StopReason.TOOL_CALL_BUDGET: "it used up its tool calls",
    StopReason.TIME_BUDGET: "it ran out of time",
    StopReason.TOKEN_BUDGET: "it used up its tokens",
    StopReason.USD_BUDGET: "it used up its money",
    StopReason.EMERGENCY_STOP: "there was an emergency stop",
    StopReason.ROBOT_CHANGED: "its robot or scene changed",
    StopReason.ROBOT_UNAVAILABLE: "its robot was unavailable",
    StopReason.CANCELLED: "someone cancelled it",
}


@built_in()
async def status(state: State, ask: Ask) -> str:
    """What is running or waiting right now, overall."""
    if not (entries := await selection.active(state)):
        return "Nothing is running or waiting."
    running = sum(entry.status is Status.RUNNING for entry in entries)
    heading = f"{running} running, {len(entries) - running} waiting for a person."
    return listing(heading, [f"{entry.id} ({entry.status}): {brief(entry.task)}" for entry in entries])


@built_in(*_WHICH_ONE)
async def episode_status(state: State, ask: Ask) -> str | Answer:
    """The state or result of one episode, by id or the last."""
    episode = await find(state, ask)
    return episode if isinstance(episode, str) else Answer(describe(episode), episode.id)


@built_in(Filter.STATUSES, Filter.COUNT, Filter.PERIOD, Filter.MINE)
async def list_episodes(state: State, ask: Ask) -> str:
    """Recent episodes, plainly or by status."""
    most = min(ask.count or LISTED, _MOST_LISTED)
    query = f"SELECT id, status, task, count() OVER () {selection.chosen(state, ask)} LIMIT {most}"
    rows = await state.sql(query, cached=True)
    if not rows:
        return f"There are no {selection.described(ask)}."
    total = int(rows[0][3])
    heading = f"{total:,} {selection.described(ask, 'episode' if total == 1 else 'episodes')}"
    heading += f"; the latest {len(rows)}:" if len(rows) < total else ", newest first:" if total > 1 else ":"
    return listing(heading, [f"{id} ({status}): {brief(task)}" for id, status, task, _ in rows], most)


@built_in(*_WHICH_ONE, Filter.DRIVE)
async def explain_failure(state: State, ask: Ask) -> str | Answer:
    """Why one episode or drive failed, from its record."""
    if ask.drive:
        return f"{NO_DRIVES}, so none has failed."
    episode = await find(state, ask if ask.episode or ask.statuses else replace(ask, statuses=(Status.FAILED,)))
    if isinstance(episode, str):
        return episode
    if episode.status in (Status.FAILED, Status.CANCELLED):
        return Answer(await _explain(state, episode), episode.id)
    text = f"It has not failed. {describe(episode)}"
    earlier = None if selection.named(ask) else await find(state, replace(ask, statuses=(Status.FAILED,)))
    if earlier and not isinstance(earlier, str):
        text += f"\nThe last failure: {await _explain(state, earlier)}"
    return Answer(text, episode.id)


async def _explain(state: State, episode: EpisodeView) -> str:
    ended = "failed" if episode.status is Status.FAILED else "was cancelled"
    reason = _REASONS.get(episode.stop_reason) if episode.stop_reason else None
    text = f"{episode.id} ({brief(episode.task)}) {ended}: {reason or 'it stopped'} ({episode.stop_reason})."
    if episode.answer:
        text += f" Its last word: {brief(episode.answer, 400)}"
    if not (failed := [call for call in episode.calls if call.status is not CallStatus.OK]):
        return f"{text}\nNo tool call failed, of {len(episode.calls)}."
    results = await _results(state, episode)
    calls = [
        f"{call.tool} ({call.id}), {call.status}: {brief(results.get(call.id) or 'no result', 200)}" for call in failed
    ]
    heading = f"{text}\n{len(failed)} of {counted(len(episode.calls), 'tool call')} did not succeed, latest first:"
    return listing(heading, calls[::-1], 5)


@built_in()
async def pending_approvals(state: State, ask: Ask) -> str:
    """What waits for a person: approvals, questions and calls of unknown outcome."""
    # A running episode may hold an open approval while its other calls go on.
    entries = sorted(await state.active(), key=lambda entry: entry.status is not Status.WAITING)
    episodes = await asyncio.gather(*(state.episode(entry.id) for entry in entries[:_MOST_LISTED]))
    items = [f"{episode.id} ({brief(episode.task, 60)}): {need}" for episode in episodes for need in _needs(episode)]
    among = f", among {len(episodes)} of {len(entries)} active episodes" if len(entries) > len(episodes) else ""
    if not items:
        return f"Nothing is waiting for a person{among}."
    return listing(f"{len(items)} waiting for a person{among}:", items)


async def find(state: State, ask: Ask) -> EpisodeView | str:
    """The one episode that the turn means, or a reply that says why there is none."""
    if (id := await selection.one(state, ask)) is None:
        wanted = selection.described(ask)
        return "No episode has run yet." if wanted == "episodes" else f"There are no {wanted}."
    try:
        return await state.episode(id)
    except NotFound:
        return f"There is no episode {id}."


def describe(episode: EpisodeView) -> str:
    parts = [
        f"{episode.id} ({brief(episode.task)}) is {episode.status} after {counted(len(episode.calls), 'tool call')}."
    ]
    if episode.queued:
        parts.append(f"It is queued for {episode.queued.robot}, which {episode.queued.holder} holds.")
    parts += _needs(episode)
    if episode.verified is not None:
        parts.append("The checker verified the goal." if episode.verified else "The checker found the goal not met.")
    if episode.status is Status.FAILED:
        parts.append(f"Stop reason: {episode.stop_reason}.")
    return " ".join([*parts, episode.answer or ""]).strip()


def _needs(episode: EpisodeView) -> list[str]:
    needs = [
        *(
            f"It needs approval of {each.tool} {brief(msgspec.json.encode(each.arguments).decode())} ({each.id})."
            for each in episode.approvals
        ),
        *(f"It asks: {brief(each.question, 400)}" for each in episode.questions),
        *(f"The outcome of {each.tool} ({each.id}) is unknown." for each in episode.unresolved),
    ]
    return needs or (["It waits for a person."] if episode.status is Status.WAITING else [])


async def _results(state: State, episode: EpisodeView) -> dict[str, str]:
    where = f"{selection.equals('episode_id', episode.id)} AND status != 'ok'"
    rows = await state.sql(f"SELECT id, result FROM tool_calls WHERE {where}", cached=True)
    return {id: str(result) for id, result in rows}
