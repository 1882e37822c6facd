"""Claim, then move. Hosts and planners both come here to learn how a gated call ended."""

from wakeline.bus import SILENCE_S, Bus
from wakeline.domain.calls import ATTEND, Attend, CallStatus, Outcome
from wakeline.domain.claim import CLAIM, CallClaimed, ClaimEvent, ClaimSettled, ClaimVoided, LateResultKept, decide
from wakeline.errors import Unavailable
from wakeline.log import Aggregate, Log
from wakeline.tasks import patiently

_SILENT = Outcome(
    CallStatus.UNKNOWN,
    "its host went silent during the call, so it may or may not have happened. "
    "If that host is only paused, it could still happen.",
)


class Claimant:
    """One party's dealings with one call's claim. Everything here waits for the log, however long it is away."""

    def __init__(self, log: Log, bus: Bus, call: str, actor: str) -> None:
        self._claim = Aggregate(log, CLAIM, call)
        self._bus = bus
        self._actor = actor

    async def take(self, host: str) -> bool:
        """True for one caller at most, ever: the one that may run the call."""
        return await self._write(CallClaimed(host))

    async def void(self, outcome: Outcome) -> bool:
        """Make sure that the call never begins. False if it has begun, or was voided before."""
        return await self._write(ClaimVoided(outcome))

    async def still_open(self) -> bool:
        await patiently(self._claim.refresh)
        return self._claim.state.outcome is None

    async def finish(self, outcome: Outcome) -> Outcome:
        """Record the result, and return the one that counts."""
        if not await self._write(ClaimSettled(outcome)):
            await self._write(LateResultKept(outcome))
        return self._claim.state.outcome or outcome

    async def outcome(self, *, interrupt: bool = False) -> Outcome:
        """Wait for a claim that someone else took. It becomes `unknown` if they fall silent."""
        while (claim := self._claim.state).outcome is None:
            reconnects = self._bus.wire.client.stats["reconnects"]
            try:
                await self._bus.call(ATTEND, Attend(claim.id, interrupt), to=claim.host, patience_s=SILENCE_S / 2)
            except Unavailable:
                client = self._bus.wire.client
                if not client.is_connected or client.stats["reconnects"] != reconnects:
                    continue  # The silence was NATS's, not the host's.
            await self._write(ClaimSettled(_SILENT))
        return claim.outcome

    async def _write(self, event: ClaimEvent) -> bool:
        return bool(await self._claim.apply(decide, event, self._actor, patient=True))
