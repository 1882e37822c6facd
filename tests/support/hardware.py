"""A driver in a process of its own, which tests configure as hardware. Usage: ADDRESS TOKEN ROBOT."""

import asyncio
import sys

from wakeline.sim.server import serve


async def main(address, token, robot):
    async with serve(address, token, [robot], realtime=True):
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
