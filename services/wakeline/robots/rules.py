"""One episode holds a robot at a time, and every new hold has a higher fence than any before it."""

import msgspec

from wakeline.domain.robot import FenceRaised, LeaseGranted, LeaseReleased, Robot, RobotEvent, RobotPrepared
from wakeline.log import Stamp


class _Input(msgspec.Struct, frozen=True):
    episode: str


class Take(_Input, frozen=True):
    driver_fence: int
    """A driver can outlive a store, and remember a higher fence than the log does."""


class Prepare(_Input, frozen=True):
    setup: str


class Refence(_Input, frozen=True):
    above: int


class Release(_Input, frozen=True):
    pass


def decide(robot: Robot, given: Take | Prepare | Refence | Release, stamp: Stamp) -> list[RobotEvent]:
    holds = robot.holder == given.episode
    match given:
        case Take() if not robot.holder:
            return [LeaseGranted(given.episode, max(robot.fence, given.driver_fence) + 1)]
        case Prepare() if holds and not robot.setup:
            return [RobotPrepared(given.setup)]
        case Refence() if holds and robot.fence <= given.above:
            return [FenceRaised(given.above + 1)]
        case Release() if holds:
            return [LeaseReleased(given.episode)]
    return []
