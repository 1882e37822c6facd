"""State, put into words."""

from wakeline.domain.episode.board import Entry
from wakeline.domain.episode.events import Status
from wakeline.domain.episode.view import EpisodeView

_LISTED = 10


def status(entries: list[Entry]) -> str:
    if not entries:
        return "Nothing is running or waiting."
    running = sum(entry.status is Status.RUNNING for entry in entries)
    lines = [f"{running} running, {len(entries) - running} waiting for a person."]
    lines += [f"- {entry.id} ({entry.status}): {entry.task}" for entry in entries[:_LISTED]]
    return "\n".join(lines + ([f"- and {len(entries) - _LISTED} more"] if len(entries) > _LISTED else []))


def episode_status(episode: EpisodeView) -> str:
    parts = [f"{episode.id} ({episode.task[:120]}) is {episode.status} after {len(episode.calls)} tool calls."]
    if episode.queued:
        parts.append(f"It is queued for {episode.queued.robot}, which {episode.queued.holder} holds.")
    parts += [f"It needs approval of {approval.tool} ({approval.id})." for approval in episode.approvals]
    parts += [f"It asks: {question.question}" for question in episode.questions]
    parts += [f"The outcome of {call.tool} ({call.id}) is unknown." for call in episode.unresolved]
    if episode.verified is not None:
        parts.append("The checker verified the goal." if episode.verified else "The checker found the goal not met.")
    if episode.status is Status.FAILED:
        parts.append(f"Stop reason: {episode.stop_reason}.")
    return " ".join([*parts, episode.answer or ""]).strip()
