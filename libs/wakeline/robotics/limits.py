"""Where, and how fast, a robot may move."""

import math

import msgspec

Point = tuple[float, float, float]
Box = tuple[Point, Point]
"""The lowest and the highest corner of a box along the base frame's axes, in metres."""


class Limits(msgspec.Struct, frozen=True):
    """The tool point stays in `workspace_m`, and no part of the arm enters a `keep_out` box.

    A workspace whose first corner exceeds its second is empty, and permits nothing.
    """

    workspace_m: tuple[Point, Point]
    max_speed_m_s: float
    keep_out: tuple[tuple[Point, Point], ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.max_speed_m_s < math.inf:
            raise ValueError(f"max_speed_m_s must be a positive number, not {self.max_speed_m_s}")
        if not all(math.isfinite(v) for box in (self.workspace_m, *self.keep_out) for corner in box for v in corner):
            raise ValueError("the corners of workspace_m and keep_out must be finite numbers")
        for low, high in self.keep_out:
            if any(a >= b for a, b in zip(low, high, strict=True)):
                raise ValueError(f"a keep_out box is its lowest corner, then its highest; got {low} and {high}")

    def contains(self, point: Point) -> bool:
        """Whether the tool may be at `point`: in the workspace, and in no keep-out box."""
        return inside(self.workspace_m, point) and not any(inside(box, point) for box in self.keep_out)

    def within(self, other: "Limits") -> "Limits":
        """The limits that permit only what both permit."""
        (a, b), (c, d) = self.workspace_m, other.workspace_m
        return Limits(
            workspace_m=(
                (max(a[0], c[0]), max(a[1], c[1]), max(a[2], c[2])),
                (min(b[0], d[0]), min(b[1], d[1]), min(b[2], d[2])),
            ),
            max_speed_m_s=min(self.max_speed_m_s, other.max_speed_m_s),
            keep_out=tuple(dict.fromkeys((*self.keep_out, *other.keep_out))),
        )


def inside(box: Box, point: Point, tolerance_m: float = 0.0) -> bool:
    return all(low - tolerance_m <= v <= high + tolerance_m for low, high, v in zip(*box, point, strict=True))


def describe_box(box: Box) -> str:
    return ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in zip("xyz", *box, strict=True)) + " m"


SIM_LIMITS = Limits(workspace_m=((0.2, -0.45, 0.0), (0.75, 0.45, 0.6)), max_speed_m_s=0.5)
