"""The rule planner on seeds that no test uses, through the whole stack: `python -m tests.robotics.measure`."""

import statistics
import tempfile

from tests.support.stack import Stack
from wakeline.robotics.scenes import SCENES

SEEDS = range(70_000, 70_050)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(folder).up() as stack:
        for scene in SCENES:
            episodes = [stack.start(scene=scene, seed=seed) for seed in SEEDS]
            verified = sum(each["status"] == "completed" and each["verified"] for each in episodes)
            median_s = statistics.median(each["running_s"] for each in episodes)
            print(f"{scene}: {verified}/{len(SEEDS)} verified, median {median_s:.1f} s an episode")
