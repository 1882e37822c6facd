"""The arm's model, which the controller plans on and the simulator runs."""

from importlib.resources import files

import mujoco
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

JOINTS = 7
ARM = slice(0, JOINTS)
FINGERS = slice(JOINTS, JOINTS + 2)
GRIPPER_OPEN_M = 0.08
HOME_RAD: Floats = np.array([0, -np.pi / 4, 0, -3 * np.pi / 4, 0, np.pi / 2, np.pi / 4])
MAX_JOINT_SPEED_RAD_S: Floats = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])


def panda_spec() -> mujoco.MjSpec:
    """A fresh description of the arm and its table, to add to. The arm's joints come first in `qpos`."""
    return mujoco.MjSpec.from_string(files(__package__).joinpath("panda.xml").read_text())
