"""The time from an HTTP stop request to the halt of a moving arm, while 64 episodes run.

The halt is timed by the gateway's record of the driver's confirmation, which comes after it.
"""

import argparse
import asyncio
import json
import random
import time

import harness
import servers
import uvloop
from stack import Stack, wakeline

HALTS = "SELECT JSONExtractString(data, 'id'), toUnixTimestamp64Micro(at) FROM events WHERE type = 'RobotsHalted'"


async def stop_a_motion(stack: Stack) -> tuple[str, float, float] | None:
    """The stop's id, when it was sent and when it was answered; None if the arm turned out not to be moving."""
    path = "/v1/episodes/" + (await stack.call("POST", "/v1/episodes", {"scene": "lift", "model": "rules"}))["id"]
    while not any(call["tool"] == "move_to" for call in (await stack.call("GET", path))["calls"]):
        await asyncio.sleep(0.05)
    await asyncio.sleep(random.uniform(0.25, 0.45))
    sent = time.time()
    stopped = await stack.call("POST", "/v1/stop")
    answered = time.time()
    await stack.call("GET", f"{path}?wait=60")
    steps = (await stack.call("GET", f"{path}/trajectory"))["steps"]
    await stack.call("POST", "/v1/reset")
    results = [step["event"]["content"] for step in steps if step["event"]["type"] == "CallFinished"]
    return (stopped["stop_id"], sent, answered) if "halted" in results[-1] else None


async def main(stops: int) -> None:
    async def load() -> None:
        while len(samples) < stops:
            await stack.episode(harness.ROUNDS)

    async def press() -> None:
        nonlocal missed
        for _ in range(3 * stops):
            if sample := await stop_a_motion(stack):
                samples.append(sample)
            else:
                missed += 1
            if len(samples) == stops:
                return
        raise RuntimeError("too few stops met a moving arm")

    samples: list[tuple[str, float, float]] = []
    missed = 0
    with servers.stub():
        async with wakeline() as stack:
            await asyncio.gather(press(), *(load() for _ in range(harness.CONCURRENCY)))
            halted = dict((await stack.call("POST", "/v1/query", {"sql": HALTS}))["rows"])
    times_ms = {
        "halt": [halted[id] / 1e3 - sent * 1e3 for id, sent, _ in samples],
        "reply": [(answered - sent) * 1e3 for _, sent, answered in samples],
    }
    figures = {
        f"{name}_ms_p{rank}": round(harness.percentile(values, rank / 100), 1)
        for name, values in times_ms.items()
        for rank in (50, 99)
    }
    print(json.dumps({"stops": stops, "left_out_as_no_motion_ran": missed, **figures}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=200)
    uvloop.run(main(parser.parse_args().stops))
