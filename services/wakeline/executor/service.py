from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.domain.calls import ToolRequest
from wakeline.domain.presence import Presence
from wakeline.domain.safety import EVERYTHING, StopPressed
from wakeline.executor.loading import load_tools
from wakeline.runtime import Runtime
from wakeline.tools.host import ToolHost
from wakeline.tools.latch import Latches, stopped


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    settings = runtime.settings
    tools = load_tools(settings.config.tools, settings.config_path.parent)

    def admit(request: ToolRequest) -> None:
        if latches.stop_on(EVERYTHING):
            raise stopped(began=False)

    def on_stop(stop: StopPressed) -> None:
        if EVERYTHING in stop.targets:
            host.interrupt_gated(stopped(began=True))

    host = ToolHost(runtime, "executor", tools, admit)
    latches = await Latches.watch(runtime, on_stop)
    async with host.serving():
        yield Presence("executor", runtime.instance, tools=tuple(each.spec for each in tools))
