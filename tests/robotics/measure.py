"""The rule planner's success and cost on seeds that no test uses: `python -m tests.robotics.measure`."""

import asyncio
import statistics
import time

from tests.robotics.episodes import FENCE, TOKEN, run_episode
from wakeline.robotics.arm import Arm
from wakeline.robotics.goals import parse_goal
from wakeline.robotics.rules import Answer
from wakeline.robotics.scenes import SCENES, scene_task
from wakeline.sim.server import serve

SEEDS = range(90_000, 90_050)


async def main():
    async with serve("127.0.0.1:0", TOKEN, ["arm"]) as port:
        arm = Arm(f"127.0.0.1:{port}", "arm", TOKEN)
        for scene in SCENES:
            successes, cpu_s = 0, []
            for seed in SEEDS:
                start, task = time.process_time(), scene_task(scene, seed)
                await arm.load_scene(FENCE, scene, seed)
                end, _ = await run_episode(arm, task)
                cpu_s.append(time.process_time() - start)
                successes += isinstance(end, Answer) and await arm.check(parse_goal(task))
            print(f"{scene}: {successes}/{len(SEEDS)}, median {statistics.median(cpu_s):.2f} s of CPU an episode")
        await arm.close()


if __name__ == "__main__":
    asyncio.run(main())
