"""Plan a straight move of the tool, and refuse one that would break a limit."""

import math
from dataclasses import dataclass

import mink
import numpy as np

from wakeline.robotics.errors import MotionRefused
from wakeline.robotics.kinematics import Kinematics, pointing_down, wrap_yaw_deg, yaw_of
from wakeline.robotics.limits import Box, Limits, Point, describe_box, inside
from wakeline.robotics.panda import MAX_JOINT_SPEED_RAD_S, Floats

_KNOT_SPACING_M = 0.02
_KNOT_SPACING_RAD = 0.15
_WAYPOINT_SPACING_S = 0.02
_MAX_ACCELERATION_M_S2 = 2.5
_MIN_DURATION_S = 0.2
_MAX_DURATION_S = 120.0
_JOINT_SPEED_SHARE = 0.8
_OVERLAP_TOLERANCE_M = 1e-4
# The peaks of the ease-in, ease-out profile 3t² - 2t³, for a unit length in a unit time. Its speed peaks at 1.5;
# the rest is room for the servos' overshoot.
_PEAK_SPEED = 1.6
_PEAK_ACCELERATION = 6.0


@dataclass(frozen=True)
class Trajectory:
    times_s: Floats
    joints_rad: Floats


def plan_move(
    joints_rad: Floats,
    gripper_width_m: float,
    limits: Limits,
    position_m: Point,
    yaw_deg: float,
    speed_m_s: float | None,
) -> Trajectory:
    """The way from `joints_rad` to the tool pointing down at `position_m`, or `MotionRefused`.

    A tool that is outside the workspace may come back into it.
    """
    speed_m_s = limits.max_speed_m_s if speed_m_s is None else speed_m_s
    _check_request(limits, position_m, yaw_deg, speed_m_s)
    arm = Kinematics(joints_rad, gripper_width_m, limits.keep_out)
    start_m, end_m = arm.tool.translation(), np.array(position_m, dtype=float)
    for box in limits.keep_out:
        if _crosses(box, start_m, end_m):
            raise MotionRefused(f"the path enters the keep-out box {describe_box(box)}; go around or over it")

    yaw_deg = wrap_yaw_deg(yaw_deg)
    try:
        knots = _follow_line(arm, end_m, math.radians(yaw_deg))
    except MotionRefused as refusal:
        # Half a turn gives the same grasp, and may suit the wrist's range.
        arm = Kinematics(joints_rad, gripper_width_m, limits.keep_out)
        try:
            knots = _follow_line(arm, end_m, math.radians(yaw_deg - math.copysign(180, yaw_deg)))
        except MotionRefused:
            raise refusal from None
    return _timed(knots, math.dist(start_m, end_m), speed_m_s)


def _check_request(limits: Limits, position_m: Point, yaw_deg: float, speed_m_s: float) -> None:
    if len(position_m) != 3 or not all(map(math.isfinite, (*position_m, yaw_deg))):
        raise MotionRefused("position_m must be three finite numbers [x, y, z], and yaw_deg a finite number")
    if not 0 < speed_m_s <= limits.max_speed_m_s:
        raise MotionRefused(f"speed_m_s must be above 0 and at most {limits.max_speed_m_s:g}, not {speed_m_s:g}")
    if not inside(limits.workspace_m, position_m):
        raise MotionRefused(f"{list(position_m)} is outside the workspace: {describe_box(limits.workspace_m)}")


def _crosses(box: Box, start_m: Floats, end_m: Floats) -> bool:
    enter, leave = 0.0, 1.0
    for low, high, start, end in zip(*box, start_m, end_m, strict=True):
        if start != end:
            first, last = sorted(((low - start) / (end - start), (high - start) / (end - start)))
            enter, leave = max(enter, first), min(leave, last)
        elif not low <= start <= high:
            return False
    return enter <= leave


def _follow_line(arm: Kinematics, end_m: Floats, end_yaw_rad: float) -> Floats:
    """Joints at even steps along the line, one row a step."""
    start = arm.tool
    start_m, start_yaw_rad = start.translation(), yaw_of(start)
    tilt = (pointing_down(start_yaw_rad).inverse() @ start.rotation()).log()
    turn_rad = max(abs(end_yaw_rad - start_yaw_rad), math.hypot(*tilt))
    steps = math.ceil(max(1, math.dist(start_m, end_m) / _KNOT_SPACING_M, turn_rad / _KNOT_SPACING_RAD))

    # An arm that already touches something must be able to move away from it.
    at_start = arm.collisions()
    knots = [arm.joints_rad]
    for share in np.linspace(0, 1, steps + 1)[1:]:
        point_m = start_m + share * (end_m - start_m)
        yaw_rad = start_yaw_rad + share * (end_yaw_rad - start_yaw_rad)
        rotation = pointing_down(yaw_rad) @ mink.SO3.exp((1 - share) * tilt)
        if not arm.reach(mink.SE3.from_rotation_and_translation(rotation, point_m)):
            raise MotionRefused(
                f"out of reach: the joints cannot point the gripper down at {point_m.round(3).tolist()}; "
                "stay 0.3 to 0.7 m from the base, or try another height or yaw"
            )
        for pair, depth_m in arm.collisions().items():
            if depth_m > at_start.get(pair, 0.0) + _OVERLAP_TOLERANCE_M:
                raise MotionRefused(
                    f"{pair} would collide with the tool at {point_m.round(3).tolist()}; stay higher or farther away"
                )
        knots.append(arm.joints_rad)
    return np.array(knots)


def _timed(knots: Floats, length_m: float, speed_m_s: float) -> Trajectory:
    steps = len(knots) - 1
    joint_bound_s = np.max(np.abs(np.diff(knots, axis=0)) * steps / (_JOINT_SPEED_SHARE * MAX_JOINT_SPEED_RAD_S))
    duration_s = max(
        _MIN_DURATION_S,
        _PEAK_SPEED * length_m / speed_m_s,
        _PEAK_SPEED * float(joint_bound_s),
        math.sqrt(_PEAK_ACCELERATION * length_m / _MAX_ACCELERATION_M_S2),
    )
    if duration_s > _MAX_DURATION_S:
        raise MotionRefused(f"the move would take over {_MAX_DURATION_S:g} s; go faster, or in shorter moves")
    time = np.linspace(0, 1, math.ceil(duration_s / _WAYPOINT_SPACING_S) + 1)
    progress = steps * time**2 * (3 - 2 * time)
    joints_rad = np.column_stack([np.interp(progress, np.arange(steps + 1), joint) for joint in knots.T])
    return Trajectory(time * duration_s, joints_rad)
