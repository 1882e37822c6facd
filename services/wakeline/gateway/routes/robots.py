"""Robots, the emergency stop and its reset."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from litestar import Response, get, post

from wakeline.domain.episode.commands import Command, Recheck, command_id, submit
from wakeline.domain.episode.events import Status
from wakeline.domain.robot import LIST_ROBOTS, RobotView
from wakeline.domain.safety import EVERYTHING, RESET, Reset
from wakeline.errors import NotFound, Problem, unknown
from wakeline.gateway.call import ADMIN, Call, Fields, Gateway, Note
from wakeline.gateway.problems import problem_response
from wakeline.gateway.stop import Stopped

_RECHECKS_AT_ONCE = 32
_RECHECK_WAIT_S = 0.5


class ResetBody(Fields):
    stop_id: Note | None = None


@get("/robots", summary="The robots, who holds them and whether they are stopped")
async def list_robots(request: Call) -> list[RobotView]:
    return await request.gateway.runtime.bus.call(LIST_ROBOTS, None)


@post("/stop", status_code=200, summary="Emergency stop: every robot, and every world-mutating tool")
async def stop_everything(request: Call) -> Response[Stopped]:
    return await _stop(request, _robots(request.gateway), [EVERYTHING])


@post("/robots/{id:str}/stop", status_code=200, summary="Emergency stop of one robot")
async def stop_robot(request: Call, id: str) -> Response[Stopped]:
    if id not in (robots := _robots(request.gateway)):
        raise NotFound(unknown("robot", id, robots))
    return await _stop(request, [id], [])


@post("/reset", status_code=200, opt=ADMIN, summary="Clear the emergency stop everywhere")
async def reset_everything(request: Call, data: ResetBody | None = None) -> list[RobotView]:
    return await _reset(request, None, data)


@post("/robots/{id:str}/reset", status_code=200, opt=ADMIN, summary="Clear one robot's emergency stop")
async def reset_robot(request: Call, id: str, data: ResetBody | None = None) -> RobotView:
    return next(robot for robot in await _reset(request, id, data) if robot.id == id)


def _robots(gateway: Gateway) -> list[str]:
    """From the settings too, so that a robots service which is away shows up as robots that did not confirm."""
    config = gateway.runtime.settings.config
    offered = [robot.id for host in gateway.roster.of("robots") for robot in host.robots]
    return list(dict.fromkeys(offered or [*config.sim.ids, *(robot.id for robot in config.robots)]))


async def _stop(request: Call, robots: list[str], also: list[str]) -> Response[Any]:
    gateway = request.gateway
    stopped = await gateway.button.press(robots, also, request.user.name)
    if stopped.recorded:
        await asyncio.wait([gateway.runtime.tasks.spawn(_recheck(gateway))], timeout=_RECHECK_WAIT_S)
    if stopped.recorded and not stopped.not_confirmed:
        return Response(stopped)
    detail = (
        f"halted: {', '.join(stopped.halted) or 'none'}; not confirmed: {', '.join(stopped.not_confirmed) or 'none'}; "
        f"the stop is {'' if stopped.recorded else 'not yet '}recorded"
    )
    return problem_response(
        503, detail + ". Use the hardware stop." * bool(stopped.not_confirmed), **msgspec.structs.asdict(stopped)
    )


async def _recheck(gateway: Gateway) -> None:
    """Close the approvals that the stop has voided. They can't be granted in any case; this takes them off the list."""
    entries = await gateway.board.entries("gateway")
    waiting = iter([entry.id for entry in entries if entry.status is Status.WAITING])

    async def work() -> None:
        for id in waiting:
            with suppress(Problem):
                await submit(gateway.runtime.bus, Command(command_id("gateway", None), id, "gateway", Recheck()))

    await asyncio.gather(*(work() for _ in range(_RECHECKS_AT_ONCE)))


async def _reset(request: Call, robot: str | None, body: ResetBody | None) -> list[RobotView]:
    bus = request.gateway.runtime.bus
    await bus.call(RESET, Reset(request.new_id(), request.user.name, robot, body.stop_id if body else None))
    return await bus.call(LIST_ROBOTS, None)


ROUTES = [list_robots, stop_everything, stop_robot, reset_everything, reset_robot]
