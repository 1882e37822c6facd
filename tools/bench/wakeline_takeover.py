"""The time from `kill -9` of the planner or the executor until every episode that it was working on has moved on."""

import asyncio
import json
import time

import servers
import uvloop
from stack import Stack, wakeline

KILLS = 5
EPISODES = 16


async def takeover_s(stack: Stack, service: str) -> float:
    async def calls(id: str) -> int:
        return len((await stack.call("GET", f"/v1/episodes/{id}"))["calls"])

    body = {"task": "x", "model": "stub-4000", "tools": ["lookup"], "budget": {"tool_calls": 4000}}
    ids = [(await stack.call("POST", "/v1/episodes", body))["id"] for _ in range(EPISODES)]
    [victim] = [child for child in stack.process.children() if service in child.cmdline()]
    victim.kill()
    killed = time.perf_counter()
    await asyncio.sleep(0.1)
    before = await asyncio.gather(*map(calls, ids))
    for id, count in zip(ids, before, strict=True):
        while await calls(id) <= count:
            await asyncio.sleep(0.05)
    moved_on = time.perf_counter()
    await asyncio.gather(*(stack.call("POST", f"/v1/episodes/{id}/cancel") for id in ids))
    return moved_on - killed


async def main() -> None:
    with servers.stub():
        async with wakeline() as stack:
            slowest = {
                service: round(max([await takeover_s(stack, service) for _ in range(KILLS)]), 1)
                for service in ("planner", "executor")
            }
    print(json.dumps(slowest))


if __name__ == "__main__":
    uvloop.run(main())
