from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.domain.presence import Presence
from wakeline.runtime import Runtime
from wakeline.sim.server import serve


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    settings, sim = runtime.settings, runtime.settings.config.sim
    async with serve(settings.env.sim_address, settings.sim_token(), sim.ids, settings.data.make("sim"), sim.realtime):
        yield Presence("sim", runtime.instance)
