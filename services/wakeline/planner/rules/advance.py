"""The agent loop: given where an episode stands, what happens next."""

from collections import Counter

from wakeline.domain.calls import ASK_HUMAN, CallStatus, Effect, StopReason
from wakeline.domain.episode import events as e
from wakeline.domain.episode.state import Call, Stage
from wakeline.domain.episode.view import arguments_of
from wakeline.domain.models import Model
from wakeline.planner.rules import advice, budget
from wakeline.planner.rules.draft import Draft
from wakeline.planner.rules.gate import Route, route

MAX_REPEATS = 3
"""Failures of one and the same call that end an episode."""


def advance(draft: Draft) -> None:
    """Take every step that needs no answer from outside."""
    while not draft.episode.status.ended:
        before = len(draft.events)
        (_wind_up if draft.episode.ending else _step)(draft)
        if len(draft.events) == before:
            return


def _step(draft: Draft) -> None:
    episode = draft.episode
    terms = episode.terms
    if episode.running_s_at(draft.stamp.at) >= terms.budget.seconds:
        _out_of_budget(draft, StopReason.TIME_BUDGET)
    elif episode.request is not None or episode.stalled or (episode.lease is None and terms.needs_robot):
        return
    elif any(call.stage is not Stage.DONE for call in episode.calls):
        _step_calls(draft)
    elif episode.failed_calls and (worst := Counter(episode.failed_calls).most_common(1)[0])[1] >= MAX_REPEATS:
        draft.end(StopReason.REPEATED_FAILURE, f"Stopped: the same call to {worst[0][0]} failed {worst[1]} times.")
    elif isinstance(limit := budget.output_limit(episode, terms.model, episode.prompt_tokens), StopReason):
        _out_of_budget(draft, limit)
    else:
        draft.emit(e.ModelRequested(limit))


def _step_calls(draft: Draft) -> None:
    """Read-only calls that follow one another run together. Any other call runs alone, in its turn."""
    reading = False
    for call in draft.episode.calls:
        if call.stage is Stage.DONE:
            continue
        read_only = call.proposed.effect is Effect.READ_ONLY
        if call.stage is Stage.PROPOSED:
            if call.number > draft.episode.terms.budget.tool_calls:
                return None if reading else _out_of_budget(draft, StopReason.TOOL_CALL_BUDGET)
            if read_only or not reading:
                _open(draft, call)
        elif call.stage is Stage.UNKNOWN and call.proposed.robot and (lease := draft.episode.lease) and lease.simulated:
            draft.finish(call, CallStatus.UNKNOWN, call.content)
        if not read_only:
            return None
        reading = True
    return None


def _open(draft: Draft, call: Call) -> None:
    episode = draft.episode
    if call.proposed.effect.gated and any(
        _went_wrong(earlier) for earlier in episode.calls if earlier.number < call.number
    ):
        return draft.finish(call, CallStatus.CANCELLED, "not run, because an action before it in the same turn failed")
    if call.proposed.tool == ASK_HUMAN:
        if not _ask_adviser(draft, call, episode.policy.answerer):
            draft.emit(e.QuestionAsked(call.number, arguments_of(call)["question"]))
        return None
    way = route(episode, call, draft.stamp.at)
    if way is Route.RUN or way is Route.RUN_UNDER_GRANT:
        draft.emit(e.CallStarted(call.number, way is Route.RUN_UNDER_GRANT))
    elif way is Route.PERSON or not _ask_adviser(draft, call, episode.policy.reviewer):
        draft.emit(e.ApprovalRequested(call.number, draft.stamp.at + episode.policy.approval_s))
    return None


def _went_wrong(call: Call) -> bool:
    return call.proposed.effect.gated and call.status is not CallStatus.OK


def _ask_adviser(draft: Draft, call: Call, model: Model | None) -> bool:
    """An adviser is asked once a call, and only if the budget covers its longest answer."""
    if model is None or call.adviser is not None:
        return False
    worst_case = advice.input_tokens(draft.episode, call)
    limit = budget.output_limit(draft.episode, model, worst_case)
    if isinstance(limit, StopReason) or (limit is not None and limit < advice.MAX_OUTPUT_TOKENS):
        return False
    draft.emit(e.AdviceRequested(call.number, model))
    return True


def _out_of_budget(draft: Draft, reason: StopReason) -> None:
    draft.end(reason, budget.exhausted(draft.episode, reason))


def abandon_requests(draft: Draft, why: str) -> None:
    """Model requests whose answers will never be recorded still count, as estimates."""
    episode = draft.episode
    if episode.request is not None:
        draft.emit(e.ModelFailed(why, budget.lost_usage(episode.terms.model, episode.prompt_tokens)))
    for call in episode.calls:
        if call.stage is Stage.ADVICE and call.adviser:
            usage = budget.lost_usage(call.adviser, advice.input_tokens(episode, call))
            draft.emit(e.AdviceGiven(call.number, call.adviser.id, e.Verdict.ABSTAIN, why, usage))


def _wind_up(draft: Draft) -> None:
    abandon_requests(draft, "the episode ended first")
    for call in draft.episode.calls:
        if call.stage is Stage.UNKNOWN:
            draft.finish(call, CallStatus.UNKNOWN, call.content)
        elif call.stage is Stage.RUNNING and call.proposed.effect.gated:
            continue  # Only its claim can say whether it began.
        elif call.stage is not Stage.DONE and call.stage is not Stage.FENCING:
            draft.finish(call, CallStatus.CANCELLED, "the episode ended first")
    if not draft.episode.terms.needs_robot and all(call.stage is Stage.DONE for call in draft.episode.calls):
        conclude(draft)


def conclude(draft: Draft) -> None:
    """An answer completes an episode only if the checker does not say otherwise."""
    ending, check = draft.episode.ending, draft.episode.check or e.GoalChecked()
    assert ending is not None
    if ending.reason is StopReason.CANCELLED:
        draft.emit(e.EpisodeEnded(e.Status.CANCELLED, ending.reason))
    elif ending.reason is not StopReason.ANSWERED:
        draft.emit(e.EpisodeEnded(e.Status.FAILED, ending.reason))
    elif check.verified is False:
        draft.emit(e.EpisodeEnded(e.Status.FAILED, StopReason.GOAL_NOT_MET))
    elif check.error and draft.episode.terms.goal:
        draft.emit(e.EpisodeEnded(e.Status.FAILED, StopReason.CHECK_FAILED))
    else:
        draft.emit(e.EpisodeEnded(e.Status.COMPLETED, ending.reason))
