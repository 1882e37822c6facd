"""Robot errors as the protocol's `Failure` message, and back."""

from wakeline.robotics.driver_pb2 import Failure
from wakeline.robotics.errors import Fenced, Latched, MotionHalted, MotionRefused, RobotError

_ERRORS: dict[Failure.Kind.ValueType, type[RobotError]] = {
    Failure.KIND_REFUSED: MotionRefused,
    Failure.KIND_LATCHED: Latched,
    Failure.KIND_FENCED: Fenced,
    Failure.KIND_HALTED: MotionHalted,
}


def to_failure(error: RobotError) -> Failure:
    kind = next((kind for kind, cls in _ERRORS.items() if isinstance(error, cls)), Failure.KIND_UNSPECIFIED)
    return Failure(kind=kind, reason=str(error))


def to_error(failure: Failure) -> RobotError:
    return _ERRORS.get(failure.kind, RobotError)(failure.reason)
