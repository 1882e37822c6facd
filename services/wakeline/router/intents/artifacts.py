"""The recordings and frames that episodes left."""

from collections.abc import Iterator

import msgspec

from wakeline.intents import Ask, Filter, State
from wakeline.log import Artifact
from wakeline.router.intents import selection
from wakeline.router.intents.declare import built_in
from wakeline.router.intents.wording import NO_DRIVES, listing

_KEPT = ("recording", "frame")
_RECENT = 20
_MOST_EPISODES = 100


class _Holder(msgspec.Struct):
    """The fields of GoalChecked and CallFinished that name artifacts."""

    recording: Artifact | None = None
    artifacts: tuple[Artifact, ...] = ()


@built_in(Filter.ARTIFACTS, Filter.EPISODE, Filter.STATUSES, Filter.COUNT, Filter.PERIOD, Filter.MINE, Filter.DRIVE)
async def list_artifacts(state: State, ask: Ask) -> str:
    """Recordings, frames, checkpoints and reports."""
    if ask.drive:
        return f"{NO_DRIVES}, so there is nothing that one made."
    absent = " or ".join(f"{kind}s" for kind in ask.artifacts if kind not in _KEPT)
    note = f"This version of Wakeline makes no {absent}. " if absent else ""
    if not (kinds := [kind for kind in _KEPT if kind in (ask.artifacts or _KEPT)]):
        return f"{note}It keeps episodes' recordings and frames."
    most = 1 if ask.episode else min(ask.count or _RECENT, _MOST_EPISODES)
    rows = await state.sql(
        f"SELECT id, data FROM events WHERE id IN (SELECT id {selection.chosen(state, ask)} LIMIT {most}) AND ("
        "type = 'GoalChecked' OR (type = 'CallFinished' AND JSONLength(data, 'artifacts') > 0)"
        ") ORDER BY at DESC LIMIT 1000",
        cached=True,
    )
    found = dict.fromkeys((kind, id, sha256) for id, data in rows for kind, sha256 in _artifacts(data) if kind in kinds)
    among = selection.described(ask, "episode" if most == 1 else "episodes")
    among = among if selection.named(ask) else f"the last {among}" if most == 1 else f"the last {most} {among}"
    if not found:
        return f"{note}There are no {' or '.join(f'{kind}s' for kind in kinds)} of {among}."
    ordered = sorted(found, key=lambda each: _KEPT.index(each[0]))
    items = [f"{kind}: /v1/episodes/{id}/artifacts/{sha256}" for kind, id, sha256 in ordered]
    return listing(f"{note}{' and '.join(f'{kind}s' for kind in kinds).capitalize()} of {among}, newest first:", items)


def _artifacts(data: str) -> Iterator[tuple[str, str]]:
    holder = msgspec.json.decode(data, type=_Holder)
    if holder.recording:
        yield "recording", holder.recording.sha256
    yield from (("frame", each.sha256) for each in holder.artifacts if each.media_type.startswith("image/"))
