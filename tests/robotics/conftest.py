from contextlib import AsyncExitStack

import pytest

from tests.robotics.episodes import FENCE, TOKEN
from wakeline.robotics.arm import Arm
from wakeline.sim.server import serve


@pytest.fixture
async def start_arm():
    """Starts a simulator on loopback, and returns an `Arm` for it with `pick_place` loaded."""
    async with AsyncExitStack() as stack:

        async def start(*, realtime=False, folder=None):
            port = await stack.enter_async_context(serve("127.0.0.1:0", TOKEN, ["arm", "other"], folder, realtime))
            arm = Arm(f"127.0.0.1:{port}", "arm", TOKEN)
            stack.push_async_callback(arm.close)
            arm.address = f"127.0.0.1:{port}"
            await arm.load_scene(FENCE, "pick_place", 1)
            return arm

        yield start


@pytest.fixture
async def arm(start_arm):
    return await start_arm()


@pytest.fixture
async def slow_arm(start_arm):
    return await start_arm(realtime=True)
