"""The record of emergency stops. Halting never waits for it; staying halted across restarts rests on it.

Stops are numbered from 1. A target is latched while its last stop has a higher number than its last reset covered.
"""

from itertools import takewhile

from msgspec.structs import replace

from wakeline.bus import Endpoint, Topic
from wakeline.log import Event, Kind, Stamp, Value

EVERYTHING = "*"
"""As a target of a stop: users' world-mutating and costly tools, and robots that are added while it holds."""


class StopPressed(Event, frozen=True):
    id: str
    targets: tuple[str, ...]
    """Robot ids, and EVERYTHING."""
    by: str


class RobotsHalted(Event, frozen=True):
    id: str
    robots: tuple[str, ...]


class ResetRequested(Event, frozen=True):
    """Fixes which stops a reset may clear, however late it is carried out or retried: those before `at`."""

    command: str
    at: float


class ResetCarriedOut(Event, frozen=True):
    command: str


class StopCleared(Event, frozen=True):
    target: str
    up_to: int


SafetyEvent = StopPressed | RobotsHalted | ResetRequested | ResetCarriedOut | StopCleared


class Safety(Value, frozen=True):
    id: str
    stops: tuple[str, ...] = ()
    pressed_at: tuple[float, ...] = ()
    last_stop: dict[str, int] = {}
    cleared: dict[str, int] = {}
    resets: dict[str, tuple[int, float]] = {}
    """By command: how many stops came before it, and when it was asked for."""
    carried_out: frozenset[str] = frozenset()

    def holding(self, target: str) -> int:
        """The number of the stop that is latched on a target, or 0."""
        number = max(self.last_stop.get(target, 0), 0 if target == EVERYTHING else self.holding(EVERYTHING))
        return number if number > self.cleared.get(target, 0) else 0

    def stop_on(self, target: str) -> str | None:
        return self.stops[number - 1] if (number := self.holding(target)) else None


def evolve(safety: Safety, event: SafetyEvent, stamp: Stamp) -> Safety:
    match event:
        case StopPressed():
            last_stop = safety.last_stop | dict.fromkeys(event.targets, len(safety.stops) + 1)
            pressed_at = (*safety.pressed_at, stamp.at)
            return replace(safety, stops=(*safety.stops, event.id), pressed_at=pressed_at, last_stop=last_stop)
        case RobotsHalted():
            return safety
        case ResetRequested():
            before = sum(1 for _ in takewhile(lambda at: at <= event.at, safety.pressed_at))
            return replace(safety, resets=safety.resets | {event.command: (before, event.at)})
        case ResetCarriedOut():
            return replace(safety, carried_out=safety.carried_out | {event.command})
        case StopCleared():
            return replace(safety, cleared=safety.cleared | {event.target: event.up_to})


def decide(safety: Safety, wanted: StopPressed | RobotsHalted | ResetRequested, stamp: Stamp) -> list[SafetyEvent]:
    """Everyone who hears a stop records it, so that it outlives any one of them."""
    if isinstance(wanted, StopPressed) and wanted.id in safety.stops:
        return []
    return [] if isinstance(wanted, ResetRequested) and wanted.command in safety.resets else [wanted]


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
    """The latest stop that it is meant for. None means the latest at the time of the request."""


STOP = Topic[StopPressed]("stop.pressed", StopPressed)
HALTED = Topic[Halt]("stop.halted", Halt)
RESET = Endpoint[Reset, None]("robots.reset", Reset, None)
