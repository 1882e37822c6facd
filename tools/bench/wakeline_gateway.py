"""Wakeline on the gateway workload, with every call's cost in the log; and the time of chat turns."""

import argparse
import asyncio
import json
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

import harness
import peer_litellm
import servers
import uvloop
from stack import PORT, wakeline

TURNS = {
    "help": "what can you do?",
    "status": "Morning! anything going on at the moment?",
    "episode_status": "how did the last episode go?",
    "list_episodes": "show the recent failed episodes",
    "list_robots": "which robots do we have?",
    "list_tools": "what tools are there",
    "list_models": "list the models",
    "pending_approvals": "does anything need my approval?",
    "spend": "how much have we spent?",
}


def grounded_ms(token: str, times: int, after_episode: bool) -> dict[str, float]:
    """The median for each intent. Every turn opens a conversation, and is on disk before its reply."""

    def post(path: str, body: object) -> tuple[float, Any]:
        start = time.perf_counter()
        connection.request("POST", path, json.dumps(body).encode(), {"Authorization": f"Bearer {token}"})
        reply = json.loads(connection.getresponse().read())
        return (time.perf_counter() - start) * 1e3, reply

    medians = {}
    with closing(HTTPConnection(servers.HOST, PORT, timeout=60)) as connection:
        for intent, message in TURNS.items():
            millis = []
            for _ in range(times):
                if after_episode:
                    post("/v1/episodes?wait=60", {"task": "x", "model": "stub-10"})
                ms, reply = post("/v1/chat", {"message": message})
                millis.append(ms)
                if (reply.get("grounded"), reply.get("intent")) != (True, intent):
                    raise RuntimeError(f"{message!r} got {reply}")
            medians[intent] = round(harness.percentile(millis, 0.5), 1)
    return medians


async def main(args: argparse.Namespace) -> None:
    with servers.scratch() as folder, servers.stub():
        async with wakeline() as stack:
            repeats = [
                await asyncio.to_thread(
                    peer_litellm.measure, folder, PORT, stack.token, stack.process, round(args.seconds)
                )
                for _ in range(args.repeats)
            ]
            answered = sum(runs["c64"]["req_per_s"] * args.seconds for runs in repeats)
            if (recorded := (await stack.call("GET", "/v1/spend"))["calls"]) < answered:
                raise RuntimeError(f"{answered:.0f} calls were answered under load, and {recorded} recorded in all")
            await asyncio.gather(*(stack.episode(harness.ROUNDS) for _ in range(100)))
            turns = {"just_after_an_episode": await asyncio.to_thread(grounded_ms, stack.token, 30, True)}
            await asyncio.sleep(2)
            turns["asked_again_while_idle"] = await asyncio.to_thread(grounded_ms, stack.token, 200, False)
    print(json.dumps(peer_litellm.summary("wakeline", repeats) | {"grounded_ms": turns, "recorded_calls": recorded}))


if __name__ == "__main__":
    parser = harness.arguments(__doc__)
    parser.set_defaults(seconds=8)
    uvloop.run(main(parser.parse_args()))
