from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.domain.conversation import CHAT, START_IN_CONVERSATION
from wakeline.domain.presence import Presence
from wakeline.router.router import Router
from wakeline.runtime import Runtime


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    router = Router(runtime, await runtime.roster(), await runtime.settling())
    await runtime.bus.serve(CHAT, router.chat)
    await runtime.bus.serve(START_IN_CONVERSATION, router.start)
    yield Presence("router", runtime.instance)
