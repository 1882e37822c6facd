"""How to lift and place things, written as generators that yield tool calls and are sent their results."""

import itertools
import math
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import msgspec

from wakeline.robotics.goals import BIN, Predicate, Relation, describes

T = TypeVar("T")

_TRAVEL_Z_M = 0.18
_RELEASE_Z_M = 0.07
_LOOKOUT_M = (0.3, 0.0, 0.4)
_MIN_GRASP_Z_M = 0.015
_OPEN_WIDTH_M = 0.075
# From the bin's centre; near enough that the open fingers clear its walls.
_BIN_SLOT_M = 0.032


class ToolUse(msgspec.Struct, frozen=True):
    """Call a tool. `note` says why, in a few words for the operator."""

    tool: str
    arguments: dict[str, Any]
    note: str


class Seen(msgspec.Struct, frozen=True):
    label: str
    position_m: tuple[float, float, float]
    size_m: tuple[float, float, float]
    yaw_deg: float


class Tool(msgspec.Struct, frozen=True):
    position_m: tuple[float, float, float]
    yaw_deg: float
    gripper_width_m: float
    holding: bool
    reached: bool = True


class Setback(Exception):
    """This attempt failed, but one from a fresh look may not."""


class Impossible(Exception):
    """No attempt can succeed."""


Steps = Generator[ToolUse, dict[str, Any], T]


class Tabletop:
    """Attempts at one goal. Only what the fingers last closed on carries over from one to the next."""

    def __init__(self, goal: Sequence[Predicate]) -> None:
        self._goal = goal
        self._grasped = ""
        self._tool = Tool(_LOOKOUT_M, 0, 0, holding=False)

    def attempt(self) -> Steps[None]:
        """Ends once the checker has confirmed the goal."""
        yield from self._act("observe", {}, "see where the arm is")
        seen = yield from self._look()
        todo = list(self._goal)
        if self._tool.holding:
            if held := self._purpose_of_held(seen):
                todo.remove(held)
                yield from self._deliver(held, seen)
            else:
                yield from self._set_down(seen)
                seen = yield from self._look()

        # Find everything before touching anything.
        wanted = [(predicate, _find(predicate.subject, seen)) for predicate in todo if not _met(predicate, seen)]
        for predicate, item in wanted:
            yield from self._pick(item)
            seen = [thing for thing in seen if thing is not item]
            yield from self._deliver(predicate, seen)
        if (yield ToolUse("check_task", {}, "check the result")).get("success") is not True:
            raise Setback("the check did not pass")

    def _purpose_of_held(self, seen: Sequence[Seen]) -> Predicate | None:
        """The predicate that the held object is for, unless the gripper is needed for another first."""
        held = next((p for p in self._goal if self._grasped and describes(p.subject, self._grasped)), None)
        if held and held.relation == Relation.LIFTED and not all(_met(p, seen) for p in self._goal if p != held):
            return None
        return held

    def _act(self, tool: str, arguments: dict[str, Any], note: str) -> Steps[None]:
        self._tool = msgspec.convert((yield ToolUse(tool, arguments, note)), Tool)

    def _move(
        self, x_m: float, y_m: float, z_m: float, yaw_deg: float, note: str, *, to_touch: bool = False
    ) -> Steps[None]:
        position_m = [round(x_m, 3), round(y_m, 3), round(z_m, 3)]
        yield from self._act("move_to", {"position_m": position_m, "yaw_deg": round(yaw_deg)}, note)
        if not (self._tool.reached or to_touch):
            raise Setback(f"the arm was blocked as it went to {note}")

    def _rise(self, note: str = "rise clear") -> Steps[None]:
        x_m, y_m, z_m = self._tool.position_m
        if z_m < _TRAVEL_Z_M - 0.01:
            yield from self._move(x_m, y_m, _TRAVEL_Z_M, self._tool.yaw_deg, note)

    def _open(self, note: str) -> Steps[None]:
        yield from self._act("gripper", {"action": "open"}, note)
        self._grasped = ""

    def _look(self) -> Steps[list[Seen]]:
        """What lies on the table, leaving out what the fingers hold."""
        x_m, _, z_m = self._tool.position_m
        if x_m > _LOOKOUT_M[0] + 0.02 or z_m < _LOOKOUT_M[2] - 0.02:
            yield from self._rise()
            yield from self._move(*_LOOKOUT_M, 0, "move out of the camera's way")
        seen = msgspec.convert((yield ToolUse("detect", {}, "look at the table")).get("objects"), list[Seen])
        return [thing for thing in seen if thing.position_m[2] < _TRAVEL_Z_M]

    def _pick(self, item: Seen) -> Steps[None]:
        x_m, y_m, z_m = item.position_m
        if self._tool.gripper_width_m < _OPEN_WIDTH_M:
            yield from self._open("open the gripper")
        yield from self._move(x_m, y_m, _TRAVEL_Z_M, item.yaw_deg, f"hover above the {item.label}")
        yield from self._move(x_m, y_m, max(z_m, _MIN_GRASP_Z_M), item.yaw_deg, f"reach down to the {item.label}")
        self._grasped = item.label
        yield from self._act("gripper", {"action": "close"}, f"grasp the {item.label}")
        self._require_held()
        yield from self._rise(f"lift the {item.label}")
        self._require_held()

    def _require_held(self) -> None:
        if not self._tool.holding:
            raise Setback(f"the {self._grasped} slipped from the gripper")

    def _deliver(self, predicate: Predicate, seen: list[Seen]) -> Steps[None]:
        """Do with what is held as `predicate` asks, and note in `seen` where it went."""
        if predicate.relation == Relation.LIFTED:
            return
        bin_, label = _find(predicate.target or BIN, seen), self._grasped
        x_m, y_m = _slot(bin_, seen)
        yield from self._move(x_m, y_m, _TRAVEL_Z_M, bin_.yaw_deg, f"carry the {label} to the {bin_.label}")
        self._require_held()
        yield from self._move(x_m, y_m, _RELEASE_Z_M, bin_.yaw_deg, f"lower it into the {bin_.label}", to_touch=True)
        yield from self._open(f"release the {label}")
        yield from self._rise()
        seen.append(Seen(label, (x_m, y_m, 0), (0, 0, 0), 0))

    def _set_down(self, seen: Sequence[Seen]) -> Steps[None]:
        spots = itertools.product((0.4, 0.5, 0.6), (-0.24, -0.12, 0.0, 0.12, 0.24))
        x_m, y_m = max(spots, key=lambda spot: _room_m(spot, seen))
        yield from self._move(x_m, y_m, _TRAVEL_Z_M, 0, "carry what is held to a free spot")
        yield from self._move(x_m, y_m, 0.028, 0, "set it down", to_touch=True)
        yield from self._open("let go of it")


def _find(description: str, seen: Sequence[Seen]) -> Seen:
    matches = [thing for thing in seen if describes(description, thing.label)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Impossible(f"Which {description} do you mean? I see: {', '.join(m.label for m in matches)}.")
    raise Impossible(f"I see no {description}. I see: {', '.join(thing.label for thing in seen) or 'nothing'}.")


def _met(predicate: Predicate, seen: Sequence[Seen]) -> bool:
    return predicate.target is not None and _is_in(_find(predicate.subject, seen), _find(predicate.target, seen))


def _is_in(item: Seen, bin_: Seen) -> bool:
    cos, sin = math.cos(math.radians(bin_.yaw_deg)), math.sin(math.radians(bin_.yaw_deg))
    dx, dy = item.position_m[0] - bin_.position_m[0], item.position_m[1] - bin_.position_m[1]
    return max(abs(cos * dx + sin * dy), abs(cos * dy - sin * dx)) < min(bin_.size_m[:2]) / 2 - 0.015


def _room_m(spot: tuple[float, float], seen: Sequence[Seen]) -> float:
    return min((math.dist(spot, thing.position_m[:2]) - 0.7 * thing.size_m[0] for thing in seen), default=0.0)


def _slot(bin_: Seen, seen: Sequence[Seen]) -> tuple[float, float]:
    """The emptiest of four places in the bin."""
    x_m, y_m, _ = bin_.position_m
    angles = (math.radians(bin_.yaw_deg + turn_deg) for turn_deg in (135, -45, 45, -135))
    radius_m = math.sqrt(2) * _BIN_SLOT_M
    slots = [(x_m + radius_m * math.cos(angle), y_m + radius_m * math.sin(angle)) for angle in angles]
    contents = [thing for thing in seen if thing is not bin_ and _is_in(thing, bin_)]
    return max(slots, key=lambda slot: _room_m(slot, contents))
