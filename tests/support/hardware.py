"""A driver in a process of its own, which the settings call hardware."""

import sys

from tests.support.stack import settings_for
from wakeline.ports import free_port

DRIVER_TOKEN = "driver-token-5521"
ADDRESS = f"127.0.0.1:{free_port()}"
_DRIVER = f"""
import asyncio
from wakeline.sim.server import serve

async def main():
    async with serve("{ADDRESS}", "{DRIVER_TOKEN}", ["arm-1"], realtime=True):
        await asyncio.Future()

asyncio.run(main())
"""


def start_driver(stack):
    stack.spawn(sys.executable, "-c", _DRIVER)


def robot_settings(model, speed=0.25):
    arm = (
        f'id = "arm-1", address = "{ADDRESS}", token_env = "DRIVER_TOKEN", max_speed_m_s = {speed}, '
        "workspace_m = [[0.2, -0.3, 0.1], [0.6, 0.3, 0.6]]"
    )
    return settings_for(model, f"sim = {{ robots = 2, realtime = true }}\nrobots = [{{ {arm} }}]")
