"""The record of emergency stops. Halting never waits for it; staying halted across restarts rests on it."""

from msgspec.structs import replace

from wakeline.bus import Endpoint, Topic
from wakeline.errors import Conflict
from wakeline.log import Event, Kind, Stamp, Value

EVERYTHING = "*"
"""As a target of a stop: users' world-mutating and costly tools. Only stopping everything latches it."""


class StopPressed(Event, frozen=True):
    id: str
    targets: tuple[str, ...]
    """Robot ids, and EVERYTHING."""
    by: str


class RobotsHalted(Event, frozen=True):
    id: str
    robots: tuple[str, ...]


class StopCleared(Event, frozen=True):
    id: str
    target: str
    command: str


SafetyEvent = StopPressed | RobotsHalted | StopCleared


class Safety(Value, frozen=True):
    id: str
    stops: frozenset[str] = frozenset()
    latched: dict[str, str] = {}
    """The stop that holds each target."""
    last_stop: dict[str, int] = {}
    """For each target, how many stops there had been when it was last stopped."""
    resets: frozenset[tuple[str, str]] = frozenset()


def evolve(safety: Safety, event: SafetyEvent, stamp: Stamp) -> Safety:
    match event:
        case StopPressed():
            return replace(
                safety,
                stops=safety.stops | {event.id},
                latched=safety.latched | dict.fromkeys(event.targets, event.id),
                last_stop=safety.last_stop | dict.fromkeys(event.targets, len(safety.stops) + 1),
            )
        case RobotsHalted():
            return safety
        case StopCleared():
            latched = {target: stop for target, stop in safety.latched.items() if target != event.target}
            return replace(safety, latched=latched, resets=safety.resets | {(event.command, event.target)})


def decide(safety: Safety, wanted: SafetyEvent, stamp: Stamp) -> list[SafetyEvent]:
    """Everyone who hears a stop records it, so that it outlives any one of them."""
    match wanted:
        case StopPressed():
            return [] if wanted.id in safety.stops else [wanted]
        case RobotsHalted():
            return [wanted]
        case StopCleared():
            if (wanted.command, wanted.target) in safety.resets:
                return []
            if (current := safety.latched.get(wanted.target, wanted.id)) != wanted.id:
                raise Conflict(f"stop {wanted.id} is not the one that is latched; {current} is")
            return [wanted]


SAFETY = Kind[Safety, SafetyEvent]("safety", SafetyEvent, Safety, evolve)
SAFETY_ID = "all"


class Halt(Value, frozen=True):
    stop: str
    robot: str


class Reset(Value, frozen=True):
    command: str
    actor: str
    robot: str | None
    """None resets everything."""
    stop: str | None
    """None clears whichever stop is latched."""


STOP = Topic[StopPressed]("stop.pressed", StopPressed)
HALTED = Topic[Halt]("stop.halted", Halt)
RESET = Endpoint[Reset, None]("robots.reset", Reset, None)
