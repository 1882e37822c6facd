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
        if why := self.stopped(request, robot_tool):
            raise ToolError(why, ends=StopReason.EMERGENCY_STOP)
        if request.expires_at is not None and time.time() > request.expires_at:
            raise ToolError("its approval expired before the call could begin", status=CallStatus.DENIED)

    def stopped(self, request: ToolRequest, robot_tool: bool) -> str | None:
        """Why the emergency stop forbids a call. A user's tool may act on its episode's robot, so that one counts."""
        lease, last_stop = request.lease, self._latches.safety.state.last_stop
        if (lease and self._latches.stop_on(lease.robot)) or (not robot_tool and self._latches.stop_on(EVERYTHING)):
            return "the emergency stop is latched, so nothing moves until an admin resets it"
        on_robot = lease and (lease.latched or last_stop.get(lease.robot, 0) > max(request.stops, lease.stops))
        if on_robot or last_stop.get(EVERYTHING, 0) > request.stops:
            return "the emergency stop was on during this episode"
        return None
