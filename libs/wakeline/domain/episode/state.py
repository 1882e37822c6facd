"""An episode's state, and how each event changes it."""

import hashlib
import re
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec.structs import replace

from wakeline.domain.calls import CallStatus, Lease, StopReason
from wakeline.domain.episode import events as e
from wakeline.domain.models import Model, Usage, estimate_tokens
from wakeline.domain.supervision import Grant, Policy, Supervision
from wakeline.errors import NotFound
from wakeline.log import Aggregate, Artifact, Kind, Log, Stamp, Value

_MESSAGE_OVERHEAD_BYTES = 48
_LONGEST_GAP_S = 35
"""A running episode commits every 30 s. In a longer gap, it had no planner or no log, and stood still."""


class Stage(Enum):
    PROPOSED = auto()
    ADVICE = auto()
    APPROVAL = auto()
    QUESTION = auto()
    RUNNING = auto()
    FENCING = auto()
    """Lost on a robot, whose fence must be raised before anything else happens."""
    UNKNOWN = auto()
    DONE = auto()


class Call(Value, frozen=True):
    proposed: e.CallProposed
    stage: Stage = Stage.PROPOSED
    status: CallStatus = CallStatus.PENDING
    content: str = ""
    artifacts: tuple[Artifact, ...] = ()
    adviser: Model | None = None
    expires_at: float | None = None
    under_grant: bool = False
    unasked_under: Supervision | None = None

    @property
    def number(self) -> int:
        return self.proposed.call


class Turn(Value, frozen=True):
    """One answer of the model, with the calls that it made."""

    text: str
    calls: tuple[Call, ...] = ()


class Episode(Value, frozen=True):
    id: str
    start: e.EpisodeStarted | None = None
    started: Stamp = Stamp(0, "")
    status: e.Status = e.Status.WAITING
    stop_reason: StopReason | None = None
    commands: dict[str, str] = {}
    ticket: str = ""
    epoch: int = 0
    policy: Policy = Policy()
    stops: int = 0
    grant: Grant | None = None
    queued: e.RobotQueued | None = None
    lease: Lease | None = None
    turns: tuple[Turn, ...] = ()
    """All but the latest, which never change again."""
    turn: Turn | None = None
    call_count: int = 0
    request: e.ModelRequested | None = None
    """The model request that has no answer yet."""
    request_count: int = 0
    failed_requests: int = 0
    stalled: str = ""
    """Why no model can answer."""
    answered_by: str = ""
    failed_calls: tuple[tuple[str, str], ...] = ()
    """Tool and arguments of each call that failed since the world last changed."""
    usage: Usage = Usage()
    prompt_tokens: int = 0
    """An estimate of the next request's size."""
    clock: float = 0
    running_s: float = 0
    ending: e.EpisodeEnding | None = None
    check: e.GoalChecked | None = None

    @property
    def terms(self) -> e.EpisodeStarted:
        if self.start is None:
            raise NotFound(f"there is no episode {self.id!r}")
        return self.start

    @property
    def calls(self) -> tuple[Call, ...]:
        """Those of the latest turn; no others can be open."""
        return self.turn.calls if self.turn else ()

    @property
    def all_calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls] + list(self.calls)

    def call(self, number: int) -> Call | None:
        calls = self.calls
        index = number - calls[0].number if calls else -1
        return calls[index] if 0 <= index < len(calls) else None

    def call_id(self, number: int) -> str:
        return f"{self.id}-{number}"

    def digest(self, call: Call) -> str:
        """What an approval is bound to."""
        robot = (self.lease.robot, self.lease.setup) if self.lease else None
        terms = (self.id, call.number, call.proposed.tool, call.proposed.arguments, robot, self.terms.scene)
        return hashlib.sha256(msgspec.json.encode(terms)).hexdigest()

    def running_s_at(self, now: float) -> float:
        """Time spent waiting for a person, or in a robot's queue, does not count."""
        ticking = self.status is e.Status.RUNNING and self.queued is None
        return self.running_s + min(max(0, now - self.clock), _LONGEST_GAP_S) if ticking else self.running_s


def evolve(episode: Episode, event: e.EpisodeEvent, stamp: Stamp) -> Episode:
    if stamp.at != episode.clock:
        running_s = episode.running_s_at(stamp.at)
        episode = replace(episode, clock=stamp.at, running_s=running_s)
    match event:
        case e.CallStarted():
            approved = (call := episode.call(event.call)) and call.stage is Stage.APPROVAL
            profile = None if approved else episode.policy.supervision
            return _change_call(
                episode, event.call, stage=Stage.RUNNING, under_grant=event.under_grant, unasked_under=profile
            )
        case e.CallFinished():
            return _finish_call(episode, event)
        case e.ModelRequested():
            return replace(episode, request=event, request_count=episode.request_count + 1)
        case e.ModelAnswered():
            return replace(
                episode,
                request=None,
                failed_requests=0,
                answered_by=event.model,
                usage=episode.usage + event.usage,
                prompt_tokens=event.usage.tokens,
                turns=(*episode.turns, episode.turn) if episode.turn else (),
                turn=Turn(event.text),
            )
        case e.CallProposed():
            turn = episode.turn or Turn("")
            return replace(episode, turn=Turn(turn.text, (*turn.calls, Call(event))), call_count=event.call)
        case e.ModelFailed():
            failed = episode.failed_requests + 1
            return replace(episode, request=None, failed_requests=failed, usage=episode.usage + event.usage)
        case e.ModelsExhausted():
            return replace(episode, stalled=event.reason)
        case e.RetryOrdered():
            return replace(episode, stalled="", failed_requests=0)
        case e.EpisodeStarted():
            size = event.prompt.size + event.tools.size + len(event.task.encode())
            return replace(episode, start=event, started=stamp, stops=event.stops, prompt_tokens=estimate_tokens(size))
        case e.CommandApplied():
            return replace(episode, commands=episode.commands | {event.id: event.fingerprint})
        case e.OwnerChanged():
            return replace(episode, status=e.Status.RUNNING, ticket=event.ticket, epoch=event.epoch)
        case e.PolicyChanged():
            # A grant was given under the old terms.
            return replace(episode, policy=event.policy, grant=None)
        case e.StopNoticed():
            return replace(episode, stops=event.stops, grant=None)
        case e.RobotQueued():
            return replace(episode, queued=event)
        case e.RobotLeased():
            return replace(episode, lease=event.lease, queued=None)
        case e.AdviceRequested():
            return _change_call(episode, event.call, stage=Stage.ADVICE, adviser=event.model)
        case e.AdviceGiven():
            return _change_call(replace(episode, usage=episode.usage + event.usage), event.call, stage=Stage.PROPOSED)
        case e.ApprovalRequested():
            return _change_call(episode, event.call, stage=Stage.APPROVAL, expires_at=event.expires_at)
        case e.ApprovalGranted() | e.TimeCounted():
            return episode
        case e.MotionsGranted():
            return replace(episode, grant=event.grant)
        case e.QuestionAsked():
            return _change_call(episode, event.call, stage=Stage.QUESTION, content=event.question)
        case e.CallLost():
            call = episode.call(event.call)
            stage = Stage.FENCING if call and call.proposed.robot else Stage.UNKNOWN
            return _change_call(episode, event.call, stage=stage, status=CallStatus.UNKNOWN, content=event.reason)
        case e.RobotRefenced():
            episode = replace(episode, lease=episode.lease and replace(episode.lease, fence=event.fence))
            return _change_call(episode, event.call, stage=Stage.UNKNOWN, content=event.observation)
        case e.EpisodePaused():
            return replace(episode, status=e.Status.WAITING)
        case e.EpisodeEnding():
            return replace(episode, ending=event, stalled="")
        case e.GoalChecked():
            return replace(episode, check=event)
        case e.EpisodeEnded():
            return replace(episode, status=event.status, stop_reason=event.stop_reason, queued=None)


def _change_call(episode: Episode, number: int, **changes: Any) -> Episode:
    turn = episode.turn or Turn("")
    calls = tuple([replace(call, **changes) if call.proposed.call == number else call for call in turn.calls])
    return replace(episode, turn=Turn(turn.text, calls))


def _finish_call(episode: Episode, event: e.CallFinished) -> Episode:
    failed = episode.failed_calls
    if call := episode.call(event.call):
        attempt = (call.proposed.tool, "".join(call.proposed.arguments.split()))
        if event.status is CallStatus.ERROR or event.status is CallStatus.DENIED:
            failed = (*failed, attempt)
        elif failed and event.status is CallStatus.OK:
            failed = () if call.proposed.effect.gated else tuple(each for each in failed if each != attempt)
    tokens = episode.prompt_tokens + estimate_tokens(len(event.content.encode()) + _MESSAGE_OVERHEAD_BYTES)
    episode = replace(episode, failed_calls=failed, prompt_tokens=tokens)
    return _change_call(
        episode, event.call, stage=Stage.DONE, status=event.status, content=event.content, artifacts=event.artifacts
    )


EPISODE = Kind[Episode, e.EpisodeEvent]("episode", e.EpisodeEvent, Episode, evolve)
EpisodeLog = Aggregate[Episode, e.EpisodeEvent]


def open_episode(log: Log, id: str) -> EpisodeLog:
    """An episode with nothing replayed yet."""
    return Aggregate(log, EPISODE, id)


async def load_episode(log: Log, id: str) -> Episode:
    return (await Aggregate.load(log, EPISODE, id)).state


def split_call_id(id: str) -> tuple[str, int]:
    """The episode's id and the call's number. An approval and a question have the id of their call."""
    parts = re.fullmatch(r"(.+)-([0-9]{1,9})", id)
    if parts is None:
        raise NotFound(f"there is no call {id[:80]!r}")
    return parts[1], int(parts[2])


def visible(episode: Episode, actor: str) -> Episode:
    """Someone else's private episode looks the same as none."""
    if episode.terms.private and episode.started.actor != actor:
        raise NotFound(f"there is no episode {episode.id!r}")
    return episode
