"""From joints to the tool's pose, and back."""

import math
from functools import cache, lru_cache

import mink
import mujoco
import numpy as np

from wakeline.robotics.limits import Box
from wakeline.robotics.panda import ARM, FINGERS, Floats, panda_spec

_POSITION_TOLERANCE_M = 2e-4
_ANGLE_TOLERANCE_RAD = 2e-3
_MAX_ITERATIONS = 20
_JOINT_MARGIN_RAD = 0.02
_PARTS = {"world": "the table", "link0": "the base", "left_finger": "a finger", "right_finger": "a finger"}


@lru_cache(maxsize=16)
def _model(keep_out: tuple[Box, ...]) -> mujoco.MjModel:
    spec = panda_spec()
    for low, high in np.array(keep_out).reshape(-1, 2, 3):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=(low + high) / 2, size=(high - low) / 2)
    return spec.compile()


@cache
def _down() -> mink.SO3:
    return mink.SO3.from_x_radians(math.pi)


def pointing_down(yaw_rad: float) -> mink.SO3:
    """The tool's rotation when it points at the table. At yaw 0 the fingers close along y."""
    return mink.SO3.from_z_radians(yaw_rad) @ _down()


def yaw_of(pose: mink.SE3) -> float:
    matrix = pose.rotation().as_matrix()
    return math.atan2(matrix[1, 0], matrix[0, 0])


def wrap_yaw_deg(yaw_deg: float) -> float:
    """The same grasp with a yaw in (-90, 90], as the gripper is symmetric."""
    return 90 - (90 - yaw_deg) % 180


class Kinematics:
    """A scratch copy of the arm, among keep-out boxes, to pose and to ask about. Not for sharing between threads."""

    def __init__(self, joints_rad: Floats, gripper_width_m: float, keep_out: tuple[Box, ...] = ()) -> None:
        self._model = _model(keep_out)
        qpos = np.empty(self._model.nq)
        qpos[ARM], qpos[FINGERS] = joints_rad, gripper_width_m / 2
        self._configuration = mink.Configuration(self._model, qpos)
        self._tool = mink.FrameTask("tool", "site", position_cost=1.0, orientation_cost=0.5, lm_damping=1e-3)
        # Drawing joint 3 to zero settles the arm's one redundancy, so that a pose always gives the same elbow.
        self._elbow = mink.PostureTask(self._model, cost=0.05 * np.eye(self._model.nv)[2], gain=0.1)
        self._elbow.set_target(np.zeros(self._model.nq))
        self._limits = [mink.ConfigurationLimit(self._model)]

    @property
    def joints_rad(self) -> Floats:
        return np.array(self._configuration.q[ARM])

    @property
    def tool(self) -> mink.SE3:
        return self._configuration.get_transform_frame_to_world("tool", "site")

    def reach(self, pose: mink.SE3) -> bool:
        """Move the joints to put the tool at the nearby `pose`; false if they cannot, clear of their limits."""
        self._tool.set_target(pose)
        for _ in range(_MAX_ITERATIONS):
            try:
                step = mink.solve_ik(
                    self._configuration, [self._tool, self._elbow], 1.0, "daqp", damping=1e-6, limits=self._limits
                )
            except mink.NoSolutionFound:
                return False
            self._configuration.integrate_inplace(step, 1.0)
            error = self._tool.compute_error(self._configuration)
            if math.hypot(*error[:3]) < _POSITION_TOLERANCE_M and math.hypot(*error[3:]) < _ANGLE_TOLERANCE_RAD:
                return bool(np.abs(self._model.jnt_range[ARM].T - self.joints_rad).min() > _JOINT_MARGIN_RAD)
        return False

    def collisions(self) -> dict[str, float]:
        """What overlaps, such as "a finger and the table", and by how many metres."""
        data = self._configuration.data
        mujoco.mj_collision(self._model, data)
        depths: dict[str, float] = {}
        for geoms, distance_m in zip(data.contact.geom, data.contact.dist, strict=True):
            pair = " and ".join(self._part(geom) for geom in sorted(geoms, reverse=True))
            depths[pair] = max(depths.get(pair, 0.0), -float(distance_m))
        return depths

    def _part(self, geom: int) -> str:
        body: str = self._model.body(self._model.geom_bodyid[geom]).name
        if body == "world" and not self._model.geom(geom).name:
            return "a keep-out box"
        return _PARTS.get(body, f"the arm's {body}")
