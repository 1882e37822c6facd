"""The loop workload's tool."""

import os

from wakeline.tools import Effect, tool


@tool(effect=Effect.READ_ONLY)
async def lookup(n: int) -> str:
    """Look up part n."""
    return os.urandom(100).hex()
