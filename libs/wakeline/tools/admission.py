"""A host's last look before a gated call runs: does what let it through the gate still hold?

The planner decided from what it knew, and either it or the request may have been held up since. So this reads the
log itself, after the claim: whatever was acknowledged before the claim is seen.
"""

import time

from wakeline.domain.calls import CallStatus, StopReason, ToolRequest
from wakeline.domain.robot import CONFIRM
from wakeline.domain.safety import EVERYTHING
from wakeline.domain.team import TEAM, TEAM_ID
from wakeline.errors import Conflict, Problem
from wakeline.log import Aggregate
from wakeline.runtime import Runtime
from wakeline.tasks import patiently
from wakeline.tools.latch import Latches
from wakeline.tools.sdk import ToolError

_ROBOTS_PATIENCE_S = 10


def targets(request: ToolRequest, robot_tool: bool) -> list[str]:
    """The stops that concern a call. A user's tool may act on its episode's robot, so that robot's stop does too."""
    return [*([request.lease.robot] if request.lease else []), *([] if robot_tool else [EVERYTHING])]


class Admission:
    def __init__(self, runtime: Runtime, latches: Latches) -> None:
        self._bus = runtime.bus
        self._latches = latches
        self._team = Aggregate(runtime.log, TEAM, TEAM_ID)

    async def check(self, request: ToolRequest, robot_tool: bool) -> None:
        if request.lease and not robot_tool:
            try:
                await self._bus.call(CONFIRM, request.lease, patience_s=_ROBOTS_PATIENCE_S)
            except Problem as error:
                raise ToolError(
                    str(error), ends=StopReason.ROBOT_CHANGED if isinstance(error, Conflict) else None
                ) from error
        if request.unasked_under is not None:
            await patiently(self._team.refresh)
            if self._team.state.supervision is not request.unasked_under:
                changed = "the supervision profile changed before the call began; it may be asked for again"
                raise ToolError(changed, status=CallStatus.DENIED)
        await patiently(self._latches.safety.refresh)
        concerned, last_stop = targets(request, robot_tool), self._latches.safety.state.last_stop
        if any(map(self._latches.stop_on, concerned)):
            latched = "the emergency stop is latched, so nothing moves until an admin resets it"
            raise ToolError(latched, ends=StopReason.EMERGENCY_STOP)
        if (request.lease and request.lease.latched) or any(
            last_stop.get(each, 0) > request.stops for each in concerned
        ):
            raise ToolError("the emergency stop was on during this episode", ends=StopReason.EMERGENCY_STOP)
        if request.expires_at is not None and time.time() > request.expires_at:
            raise ToolError("its approval expired before the call could begin", status=CallStatus.DENIED)
