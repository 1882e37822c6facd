import math
import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from wakeline.robotics.camera import Frame
from wakeline.robotics.perception import find_objects
from wakeline.robotics.rendering import Renderer
from wakeline.robotics.scenes import SCENES
from wakeline.sim.cell import CAMERA
from wakeline.sim.world import Snapshot, World


def assert_sees_the_truth(scene, seed):
    world = World(Snapshot("w", scene, seed))
    frame = Frame.from_message(Renderer(world.model, CAMERA).frame(world.look()).to_message())
    found = find_objects(frame)
    bin_ = world.layout.bin
    assert [d.label for d in found] == sorted([item.label for item in world.layout.items] + ["bin"] * bool(bin_))
    by_label = {d.label: d for d in found}
    for item in world.layout.items:
        seen = by_label[item.label]
        assert math.dist(seen.position_m, (item.x_m, item.y_m, item.size_m / 2)) < 0.003
        assert seen.size_m == pytest.approx((item.size_m,) * 3, abs=0.004)
        assert item.shape != "cube" or abs((seen.yaw_deg - item.yaw_deg + 45) % 90 - 45) < 4
    if bin_:
        assert math.dist(by_label["bin"].position_m[:2], (bin_.x_m, bin_.y_m)) < 0.003


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("scene", SCENES)
def test_the_camera_finds_what_is_really_there(scene, seed):
    assert_sees_the_truth(scene, seed)


def test_an_empty_table_shows_nothing():
    world = World(Snapshot("", "", 0))
    assert find_objects(Renderer(world.model, CAMERA).frame(world.look())) == []


def test_drawing_only_what_moved_gives_the_same_picture():
    world = World(Snapshot("w", "pick_place", 0))
    data, renderer = world.look(), Renderer(world.model, CAMERA)
    for joints_rad in [(0, -0.7, 0, -2.3), (0.4, 0.3, 0, -2.0), (-0.5, 0.5, 0, -1.8)]:
        data.qpos[:4] = joints_rad
        mujoco.mj_kinematics(world.model, data)
        np.testing.assert_array_equal(renderer.frame(data).rgb, Renderer(world.model, CAMERA).frame(data).rgb)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_rendering_loads_no_gl():
    code = """
import re, sys
sys.modules.update(glfw=None, OpenGL=None)
from wakeline.sim.recording import animate
from wakeline.sim.world import Snapshot, World
assert animate(World(Snapshot("w", "lift", 0))).startswith(b"GIF")
assert not re.search("lib(GL|EGL|OpenGL|OSMesa|X11)", open("/proc/self/maps").read())
"""
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "MUJOCO_GL")}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
