"""Tools for the system tests. Each leaves its mark in a file that Wakeline knows nothing of."""

import asyncio
import functools
import os
import time
from typing import Literal

from wakeline.tools import Context, Effect, Image, ToolError, tool


def mark(key):
    with open(os.environ["TEST_EFFECTS"], "a") as file:  # noqa: PTH123
        file.write(f"{key} {os.getpid()}\n")


@tool(effect=Effect.READ_ONLY)
async def lookup(key: str, seconds: float = 0) -> str:
    """Look something up."""
    mark(key)
    await asyncio.sleep(seconds)
    return f"found {key}"


@tool(effect=Effect.READ_ONLY, timeout_s=1)
def read(
    what: Literal["huge", "picture", "error", "crash", "slow", "env", "document", "bad_image", "exhausted", "die"],
    name: str = "",
) -> object:
    """Read something awkward."""
    if what == "error":
        raise ToolError("there is no such page")
    if what == "crash":
        raise ValueError(f"broke on {os.environ.get(name)}")
    if what == "bad_image":
        return Image("picture.png")
    if what == "exhausted":
        next(iter(()))
    if what == "die":
        mark(name)
        os._exit(1)
    if what == "slow":
        time.sleep(3)
    if what == "huge":
        return "start " + "0123456789" * 400_000 + f" {os.environ.get(name)} end"
    return {"picture": ["a picture", Image(b"\x89PNG fake")], "env": dict(os.environ)}.get(what, name)


@tool(effect=Effect.WORLD_MUTATING)
async def act(key: str, seconds: float = 0) -> str:
    """Preapproved."""
    mark(key)
    await asyncio.sleep(seconds)
    mark(f"{key}.end")
    return f"did {key}"


@tool(effect=Effect.WORLD_MUTATING)
def act_blocking(context: Context, key: str, seconds: float, heed: bool = False) -> str:
    """Preapproved, and can't be cancelled unless it heeds."""
    mark(key)
    context.cancelled.wait(seconds) if heed else time.sleep(seconds)
    return f"did {key} as {context.call_id}"


@tool(effect=Effect.WORLD_MUTATING)
def open_door(key: str) -> str:
    """Needs approval."""
    mark(key)
    return "open"


def plain_decorator(function):
    return functools.wraps(function)(lambda **arguments: function(**arguments))


@tool(effect=Effect.WORLD_MUTATING)
@plain_decorator
async def act_wrapped(key: str) -> None:
    """Async, though it does not look it."""
    mark(key)


@tool(effect=Effect.COSTLY)
def launch(key: str) -> str:
    """Always needs a person."""
    mark(key)
    return "launched"
