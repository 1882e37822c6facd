import io
import math

import msgspec
import pytest
from PIL import Image

from tests.robotics.episodes import FENCE, run_episode
from wakeline.robotics.errors import MotionRefused
from wakeline.robotics.limits import SIM_LIMITS


def limits(**changes):
    return msgspec.structs.replace(SIM_LIMITS, **changes)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"position_m": (math.nan, 0, 0.2)}, "finite"),
        ({"position_m": (0.5, 0)}, "three finite numbers"),
        ({"yaw_deg": math.inf}, "finite"),
        ({"position_m": (0.9, 0, 0.2)}, "outside the workspace: x 0.2 to 0.75"),
        ({"speed_m_s": 0.6}, "at most 0.5"),
        ({"speed_m_s": 0}, "above 0"),
        ({"speed_m_s": math.nan}, "above 0"),
        ({"speed_m_s": 1e-9}, "would take over"),
        ({"position_m": (0.75, 0.45, 0.6)}, "out of reach"),
        ({"position_m": (0.5, 0, 0.002)}, "a finger and the table would collide"),
        ({"limits": limits(keep_out=(((0.4, -1, 0), (0.4001, 1, 1)),))}, "enters the keep-out box"),
        ({"limits": limits(keep_out=(((0.45, 0.06, 0), (0.55, 0.2, 0.3)),))}, "and a keep-out box would collide"),
    ],
)
async def test_a_bad_move_is_refused_before_any_motion(arm, request_, message):
    before = await arm.observe()
    with pytest.raises(MotionRefused, match=message):
        await arm.move_to(FENCE, **{"limits": SIM_LIMITS, "position_m": (0.5, 0, 0.2), **request_})
    assert await arm.observe() == before


async def test_the_gripper_works_only_inside_the_workspace(arm):
    low = limits(workspace_m=((0.2, -0.4, 0), (0.7, 0.4, 0.3)))
    with pytest.raises(MotionRefused, match="outside the workspace"):
        await arm.gripper(FENCE, low, "close")
    with pytest.raises(MotionRefused, match="open, close"):
        await arm.gripper(FENCE, SIM_LIMITS, "wave")
    await arm.move_to(FENCE, low, (0.5, 0.1, 0.3), 30)
    assert await arm.gripper(FENCE, low, "close") == {
        "position_m": [0.5, 0.1, 0.3],
        "yaw_deg": 30,
        "gripper_width_m": 0.0,
        "holding": False,
    }


async def test_a_blocked_move_says_so_and_can_be_undone(arm):
    (cube,) = (await arm.detect("the red block"))["objects"]
    x_m, y_m, _ = cube["position_m"]
    await arm.gripper(FENCE, SIM_LIMITS, "close")
    await arm.move_to(FENCE, SIM_LIMITS, (x_m, y_m, 0.1))
    blocked = await arm.move_to(FENCE, SIM_LIMITS, (x_m, y_m, 0.012))
    assert not blocked["reached"]
    assert blocked["offset_m"][2] < -0.035
    assert "ran into something" in blocked["note"]
    assert (await arm.move_to(FENCE, SIM_LIMITS, (x_m, y_m, 0.1)))["reached"]


async def test_detect_says_what_is_visible_when_nothing_matches(arm):
    labels = [found["label"] for found in (await arm.detect())["objects"]]
    assert await arm.detect("banana") == {"objects": [], "visible": labels}


async def test_a_seed_starts_the_same_whatever_ran_before(arm):
    first, world = await arm.observe(), (await arm.status()).world
    await run_episode(arm, "put the red cube in the bin")
    assert await arm.observe() != first
    assert await arm.load_scene(FENCE, "pick_place", 1) != world
    assert await arm.observe() == first
    assert Image.open(io.BytesIO(first[1])).format == "PNG"


async def test_bad_scenes_change_nothing(arm):
    before = await arm.status()
    with pytest.raises(MotionRefused, match="lift, pick_place"):
        await arm.load_scene(FENCE, "kitchen", 0)
    with pytest.raises(MotionRefused, match="seed"):
        await arm.load_scene(FENCE, "lift", -1)
    assert await arm.status() == before


async def test_the_recording_is_a_short_animation(arm):
    await run_episode(arm, "put the red cube in the bin")
    gif = Image.open(io.BytesIO(await arm.recording()))
    assert gif.size == (320, 240)
    assert 30 <= gif.n_frames <= 40
