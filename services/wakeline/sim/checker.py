"""Judge a goal from the simulator's true state. Nothing else reads where objects really are."""

from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from wakeline.robotics.goals import BIN, Predicate, Relation, describes
from wakeline.robotics.scenes import Item
from wakeline.sim.cell import BIN_WALL_M
from wakeline.sim.world import World

LIFTED_CLEARANCE_M = 0.08

_REST_SPEED_M_S = 0.01
_REST_SPIN_RAD_S = 0.3
_FINGERS = frozenset({"left_finger", "right_finger"})


def goal_holds(world: World, goal: Sequence[Predicate]) -> bool:
    """A subject that fits several objects, such as "cube", is satisfied by any one of them."""
    data = world.look()
    return bool(goal) and all(
        any(
            describes(predicate.subject, item.label)
            and _at_rest(data, item)
            and _RELATIONS[predicate.relation](world, data, item, predicate.target or "")
            for item in world.layout.items
        )
        for predicate in goal
    )


def _at_rest(data: mujoco.MjData, item: Item) -> bool:
    dof = data.model.body(item.label).dofadr[0]
    speed_m_s, spin_rad_s = np.linalg.norm(data.qvel[dof : dof + 6].reshape(2, 3), axis=1)
    return bool(speed_m_s < _REST_SPEED_M_S and spin_rad_s < _REST_SPIN_RAD_S)


def _touching(data: mujoco.MjData, item: Item) -> set[str]:
    model = data.model
    pairs = [{model.body(body).name for body in pair} for pair in model.geom_bodyid[data.contact.geom].tolist()]
    return {name for pair in pairs if item.label in pair for name in pair} - {item.label}


def _lifted(world: World, data: mujoco.MjData, item: Item, target: str) -> bool:
    clearance_m = data.body(item.label).xpos[2] - item.size_m / 2
    return bool(clearance_m > LIFTED_CLEARANCE_M) and _touching(data, item) == _FINGERS


def _in(world: World, data: mujoco.MjData, item: Item, target: str) -> bool:
    bin_ = world.layout.bin
    if bin_ is None or not describes(target, BIN):
        return False
    x_m, y_m, z_m = data.body(item.label).xpos
    # Its underside, not its centre, must be below the rim, so that it may lie on another object in the bin.
    inside = bin_.offset_m(x_m, y_m) < bin_.width_m / 2 - BIN_WALL_M and z_m - item.size_m / 2 < bin_.height_m
    supports = _touching(data, item)
    return bool(inside and supports) and supports <= {BIN, *(other.label for other in world.layout.items)}


_RELATIONS: dict[Relation, Callable[[World, mujoco.MjData, Item, str], bool]] = {
    Relation.LIFTED: _lifted,
    Relation.IN: _in,
}
