"""The intents that change something."""

import re
from dataclasses import replace

from wakeline.domain.episode.events import Status
from wakeline.errors import Conflict, Invalid, NotFound, unknown
from wakeline.intents import Answer, Ask, State
from wakeline.robotics.scenes import SCENES, scene_task
from wakeline.router.intents import episodes, selection
from wakeline.router.intents.declare import action
from wakeline.router.intents.wording import NO_DRIVES, brief, listing
from wakeline.router.reading import orders, tabletop

_WORK = re.compile(r"\b(?:episode|run|rollout|task|job|attempt)", re.IGNORECASE)


@action(orders.stop)
async def emergency_stop(state: State, ask: Ask) -> str:
    """Stop all motion now."""
    return await ask.actions.stop(ask.robot)


@action(orders.cancel)
async def cancel(state: State, ask: Ask) -> str | Answer:
    """End one episode or drive."""
    if ask.drive:
        return f"{NO_DRIVES}, so nothing was cancelled."
    if not ask.episode:
        entries = [each for each in await selection.active(state) if each.status in (ask.statuses or Status)]
        if entries and (ask.mine or ask.scene):
            rows = await state.sql(f"SELECT id {selection.chosen(state, ask)} LIMIT 1000", cached=True)
            fitting = {id for (id,) in rows}
            entries = [entry for entry in entries if entry.id in fitting]
        if not entries:
            wanted = selection.described(replace(ask, statuses=()), "episode")
            return f"Nothing was cancelled: no {wanted} is {' or '.join(ask.statuses) or 'running or waiting'}."
        # A bare "cancel" may be meant for something else, so it ends nobody else's work.
        bare = not (ask.scene or ask.statuses or _WORK.search(ask.message))
        if len(entries) > 1 or (bare and (await state.episode(entries[0].id)).started_by != state.actor):
            items = [f"{entry.id} ({entry.status}): {brief(entry.task)}" for entry in entries]
            return listing(f'Which one? Say, for example, "cancel {entries[-1].id}".', items)
        ask = replace(ask, episode=entries[0].id)
    episode = await episodes.find(state, ask)
    if isinstance(episode, str):
        return f"{episode} Nothing was cancelled."
    if episode.status.ended:
        return Answer(f"Nothing was cancelled: {episode.id} has already ended ({episode.status}).", episode.id)
    try:
        episode = await ask.actions.cancel(episode.id)
    except (Conflict, NotFound) as error:
        return Answer(f"Nothing was cancelled: {error}", episode.id)
    if episode.status.ended and episode.status is not Status.CANCELLED:
        return Answer(f"{episode.id} ended ({episode.status}) before it could be cancelled.", episode.id)
    return Answer(
        f"{'Cancelled' if episode.status.ended else 'Cancelling'} {episode.id}: {brief(episode.task)}", episode.id
    )


@action(tabletop.start_task)
async def start_task(state: State, ask: Ask) -> str | Answer:
    """Have a robot do a task, as an episode under supervision."""
    if ask.scene and ask.scene not in SCENES:
        return f"Nothing started: {unknown('scene', ask.scene, SCENES)}."
    seed = ask.seed or 0
    task = scene_task(ask.scene, seed) if ask.scene else ask.task or ask.message
    try:
        id = await ask.actions.start(task, ask.robot, ask.scene, seed)
    except Invalid as error:
        order = f"run the {ask.scene} scene with seed {seed}" if ask.scene else task
        hint = f' Say, for example, "{order} on ROBOT".' if "which robot" in str(error) else ""
        return f"Nothing started: {str(error).rstrip('.')}.{hint}"
    return Answer(f"Started {id}: {task}", id)


@action(orders.start_drive)
async def start_drive(state: State, ask: Ask) -> str:
    """Start a Sim2Real drive."""
    return f"{NO_DRIVES}, so nothing started."
