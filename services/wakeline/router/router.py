"""Take a turn: read it, answer it or start an episode for it, and record it."""

import msgspec
from msgspec.structs import replace

from wakeline.domain.conversation import (
    CONVERSATION,
    ChatReply,
    Conversation,
    StartInConversation,
    Turn,
    TurnTaken,
)
from wakeline.domain.episode.board import Board
from wakeline.domain.episode.commands import AUTO_SCENE, Command, Report, Start, episode_id
from wakeline.domain.episode.settling import Settling
from wakeline.domain.episode.state import load_episode
from wakeline.domain.episode.view import EpisodeView, UsageView
from wakeline.domain.models import RULES
from wakeline.domain.traces import QUERY, Query, Rows
from wakeline.errors import Forbidden, Invalid, NotFound
from wakeline.log import Aggregate
from wakeline.router import replies, rules
from wakeline.router.rules import Intent, Reading
from wakeline.runtime import Runtime
from wakeline.runtime.roster import Roster
from wakeline.settings.help import NO_MODEL

_ANSWER_WAIT_S = 120
_HISTORY_TURNS = 10
_HISTORY_CHARS = 4000
_LAST_EPISODE = """
    SELECT id FROM events WHERE type = 'EpisodeStarted' AND NOT JSONExtractBool(data, 'private')
    ORDER BY at DESC LIMIT 1
"""


class Router:
    def __init__(self, runtime: Runtime, roster: Roster, settling: Settling) -> None:
        self._bus = runtime.bus
        self._log = runtime.log
        self._roster = roster
        self._settling = settling
        self._board = Board(runtime.bus.wire)

    async def chat(self, turn: Turn) -> ChatReply:
        log = await self._open(turn.conversation or f"cv_{turn.id}", turn.actor, must_exist=bool(turn.conversation))
        taken = rules.earlier(log.state, turn.id, turn.message) or await self._take(turn, log.state)
        await log.apply(rules.decide, taken, turn.actor)
        if taken.reply is not None or taken.episode is None:
            return ChatReply(log.state.id, taken.reply or "", True, taken.intent, None, UsageView(), taken.episode)
        episode = _view(await self._settling.episode(taken.episode, turn.actor, _ANSWER_WAIT_S))
        reply = episode.answer or replies.episode_status(episode)
        return ChatReply(log.state.id, reply, False, None, None, episode.usage, episode.id)

    async def start(self, request: StartInConversation) -> Report:
        log = await self._open(request.start.conversation or "", request.actor, must_exist=True)
        started = await self._start(request.id, request.actor, request.start, log.state)
        await log.apply(
            rules.decide, TurnTaken(request.id, _view(started).task, episode=started.episode), request.actor
        )
        return started

    async def _open(self, id: str, actor: str, *, must_exist: bool) -> Aggregate[Conversation, TurnTaken]:
        log = await Aggregate.load(self._log, CONVERSATION, id)
        if log.state.owner != actor and (must_exist or log.state.owner):
            raise NotFound(f"there is no conversation {id!r}")
        return log

    async def _take(self, turn: Turn, conversation: Conversation) -> TurnTaken:
        robots = {robot.id for host in self._roster.of("robots") for robot in host.robots}
        if reading := rules.read(turn.message, robots):
            reply, episode = await self._answer(reading, turn, conversation)
            return TurnTaken(turn.id, turn.message, reply, reading.intent.value, episode)
        await self._roster.need("models")
        if self._roster.of("models")[-1].models[0].id == RULES:
            return TurnTaken(turn.id, turn.message, NO_MODEL)
        _need_operator(turn, "spend tokens on a model")
        started = await self._start(turn.id, turn.actor, Start(turn.message, chat=True), conversation)
        return TurnTaken(turn.id, turn.message, episode=started.episode)

    async def _answer(self, reading: Reading, turn: Turn, conversation: Conversation) -> tuple[str, str | None]:
        match reading.intent:
            case Intent.STATUS:
                return replies.status(await self._board.entries(turn.actor)), None
            case Intent.EPISODE_STATUS:
                if (id := reading.episode or await self._last_episode(turn.actor)) is None:
                    return "No episode has run yet.", None
                try:
                    return replies.episode_status(_view(await self._settling.episode(id, turn.actor, 0))), id
                except NotFound:
                    return f"There is no episode {id}.", None
            case Intent.START_TASK:
                _need_operator(turn, "start a task")
                start = Start(reading.task, scene=AUTO_SCENE, robot=reading.robot)
                try:
                    started = await self._start(turn.id, turn.actor, start, conversation)
                except Invalid as error:
                    return f'Nothing started: {error}. Say, for example, "{reading.task} on ROBOT".', None
                return f"Started {started.episode}: {reading.task}", started.episode

    async def _last_episode(self, actor: str) -> str | None:
        rows = msgspec.json.decode(await self._bus.call(QUERY, Query(_LAST_EPISODE, actor)), type=Rows).rows
        return str(rows[0][0]) if rows else None

    async def _start(self, id: str, actor: str, start: Start, conversation: Conversation) -> Report:
        history = []
        for turn in conversation.turns[-_HISTORY_TURNS:]:
            reply = turn.reply
            if reply is None and turn.episode:
                episode = await load_episode(self._log, turn.episode)
                reply = episode.ending.answer if episode.ending else f"(still {episode.status})"
            history.append((turn.message[:_HISTORY_CHARS], (reply or "")[:_HISTORY_CHARS]))
        start = replace(start, conversation=conversation.id, history=tuple(history))
        return await self._settling.command(Command(id, episode_id(id), actor, start), 0)


def _view(report: Report) -> EpisodeView:
    return msgspec.json.decode(report.view, type=EpisodeView)


def _need_operator(turn: Turn, action: str) -> None:
    if not turn.may_act:
        raise Forbidden(f"a viewer may ask about state, but it takes an operator to {action}")
