"""Wakeline on the loop workload, through POST /v1/episodes."""

import argparse

import harness
import uvloop
from stack import wakeline


async def main(args: argparse.Namespace) -> None:
    async with wakeline() as stack:
        processes = {}
        for child in stack.process.children():
            command = child.cmdline()
            if "serve" in command or child.name() == "nats-server":
                processes[command[-1] if "serve" in command else "nats"] = child
        await harness.report(harness.Peer("wakeline", stack.episode, stack.log_bytes, processes), args)


if __name__ == "__main__":
    uvloop.run(main(harness.arguments(__doc__).parse_args()))
