"""The built-in scenes: what lies where on the table for a seed."""

import math
import random
from collections.abc import Mapping, Sequence

import msgspec

from wakeline.robotics.goals import BIN, Predicate, describes

MAX_SEED = 2**63 - 1
COLOURS: Mapping[str, tuple[float, float, float]] = {
    "red": (0.88, 0.14, 0.14),
    "orange": (0.98, 0.52, 0.10),
    "yellow": (0.96, 0.84, 0.14),
    "green": (0.20, 0.70, 0.24),
    "blue": (0.15, 0.36, 0.92),
    "purple": (0.60, 0.26, 0.82),
}
BIN_COLOUR = (0.22, 0.56, 0.56)
SHAPES = ("cube", "cylinder", "ball")

# Open fingers must fit around any item without touching its neighbour or the bin.
_ITEM_SPACING_M = 0.105
_BIN_CLEARANCE_M = 0.075


class Item(msgspec.Struct, frozen=True):
    """A loose object, as wide as it is tall."""

    colour: str
    shape: str
    size_m: float
    x_m: float
    y_m: float
    yaw_deg: float

    @property
    def label(self) -> str:
        return f"{self.colour} {self.shape}"


class Bin(msgspec.Struct, frozen=True):
    """A square open box, fixed to the table."""

    width_m: float
    height_m: float
    x_m: float
    y_m: float
    yaw_deg: float

    def offset_m(self, x_m: float, y_m: float) -> float:
        """How far a point is from the centre, along whichever of the bin's axes it is farther."""
        cos, sin = math.cos(math.radians(self.yaw_deg)), math.sin(math.radians(self.yaw_deg))
        dx, dy = x_m - self.x_m, y_m - self.y_m
        return max(abs(cos * dx + sin * dy), abs(cos * dy - sin * dx))


class Layout(msgspec.Struct, frozen=True):
    items: tuple[Item, ...] = ()
    bin: Bin | None = None


class Scene(msgspec.Struct, frozen=True):
    """`always` labels what every seed holds exactly once; distractors never share a label with anything."""

    description: str
    task: str
    always: tuple[str, ...]
    distractors: tuple[int, int]


SCENES: Mapping[str, Scene] = {
    "lift": Scene(
        description="A red cube among other objects.",
        task="pick up the red cube",
        always=("red cube",),
        distractors=(2, 4),
    ),
    "pick_place": Scene(
        description="A red cube, a blue cube and a bin, among other objects.",
        task="put the red cube in the bin",
        always=("red cube", "blue cube", BIN),
        distractors=(1, 3),
    ),
}


def _scene(name: str, seed: int) -> Scene:
    if name not in SCENES:
        raise ValueError(f"unknown scene {name!r}; choose from: {', '.join(SCENES)}")
    if not 0 <= seed <= MAX_SEED:
        raise ValueError(f"seed must be between 0 and {MAX_SEED}, not {seed}")
    return SCENES[name]


def scene_task(name: str, seed: int) -> str:
    """The scene's own task for `seed`."""
    return _scene(name, seed).task


def scene_for(goal: Sequence[Predicate]) -> str | None:
    """The scene that is sure to hold the goal's targets and most of its subjects; the simplest on a tie."""

    def holds(name: str, description: str) -> bool:
        return any(describes(description, label) for label in SCENES[name].always)

    fitting = [name for name in SCENES if goal and all(holds(name, p.target) for p in goal if p.target)]
    return max(fitting, key=lambda name: sum(holds(name, p.subject) for p in goal), default=None)


def scene_layout(name: str, seed: int) -> Layout:
    scene = _scene(name, seed)
    rng = random.Random(f"{name}/{seed}")
    others = [f"{colour} {shape}" for colour in COLOURS for shape in SHAPES if f"{colour} {shape}" not in scene.always]
    labels = [label for label in scene.always if label != BIN] + rng.sample(others, rng.randint(*scene.distractors))
    bin_ = _random_bin(rng) if BIN in scene.always else None
    while True:
        # Starting over, unlike retrying one item, cannot get stuck on a table that earlier items have filled.
        items: list[Item] = []
        for label in labels:
            candidates = (_random_item(rng, label) for _ in range(50))
            if item := next((c for c in candidates if _has_room(c, items, bin_)), None):
                items.append(item)
        if len(items) == len(labels):
            return Layout(tuple(items), bin_)


def _random_bin(rng: random.Random) -> Bin:
    return Bin(
        width_m=rng.uniform(0.18, 0.21),
        height_m=rng.uniform(0.045, 0.055),
        x_m=rng.uniform(0.44, 0.56),
        y_m=rng.choice((-1, 1)) * rng.uniform(0.17, 0.22),
        yaw_deg=rng.uniform(-15, 15),
    )


def _random_item(rng: random.Random, label: str) -> Item:
    colour, shape = label.split()
    return Item(
        colour,
        shape,
        size_m=rng.uniform(0.036, 0.05),
        x_m=rng.uniform(0.38, 0.64),
        y_m=rng.uniform(-0.26, 0.26),
        yaw_deg=rng.uniform(-45, 45),
    )


def _has_room(item: Item, others: Sequence[Item], bin_: Bin | None) -> bool:
    if bin_ and bin_.offset_m(item.x_m, item.y_m) < bin_.width_m / 2 + _BIN_CLEARANCE_M:
        return False
    return all(math.hypot(item.x_m - other.x_m, item.y_m - other.y_m) >= _ITEM_SPACING_M for other in others)
