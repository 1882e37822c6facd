import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from wakeline.bus import INTERRUPT
from wakeline.domain.models import COMPLETE, LIST_MODELS, RELAY, ModelView
from wakeline.domain.presence import Presence
from wakeline.domain.tiers import Tier
from wakeline.errors import Invalid, Problem, Unavailable
from wakeline.models.answers import Answers
from wakeline.models.catalog import Catalog
from wakeline.models.dispatch import Dispatcher
from wakeline.models.ledger import Ledger
from wakeline.models.provider import Client
from wakeline.models.purse import Purse
from wakeline.runtime import Runtime
from wakeline.tasks import Tasks

_READ_BUFFER_BYTES = 1 << 20
_DRAIN_S = 2


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    settings, bus = runtime.settings, runtime.bus
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar(), read_bufsize=_READ_BUFFER_BYTES
    ) as session:
        catalog = Catalog(settings, {provider.name: Client(provider, session) for provider in settings.providers})
        await catalog.discover()
        for adviser in filter(
            None, (settings.config.approvals.reviewer_model, settings.config.approvals.answerer_model)
        ):
            try:
                catalog.rungs_for(adviser, Tier.STANDARD)
            except Problem as error:
                raise Invalid(f"{settings.config_path}: approvals: {error}") from None

        def presence() -> Presence:
            return Presence(
                "models",
                runtime.instance,
                models=catalog.offered(),
                default_model=catalog.default,
                any_model=catalog.open_ended,
            )

        async def list_models(_: None) -> list[ModelView]:
            return catalog.views()

        async def rediscover() -> None:
            await catalog.discover()
            runtime.offers["models"] = presence()

        purse, recording = Purse(runtime.log, settings.config.spend), Tasks()
        ledger = Ledger(runtime.log, runtime.instance, recording)
        answers = Answers(runtime, Dispatcher(catalog, purse, ledger, runtime.redactor), ledger)
        runtime.tasks.every(1, purse.tidy)
        runtime.tasks.every(5, rediscover)
        await bus.listen(INTERRUPT, answers.interrupt)
        await bus.serve(LIST_MODELS, list_models)
        subscriptions = [await bus.serve(COMPLETE, answers.complete), await bus.serve(RELAY, answers.relay)]
        try:
            yield presence()
        finally:
            for subscription in subscriptions:
                await subscription.unsubscribe()
            if working := list(answers.working.values()):
                for task in (await asyncio.wait(working, timeout=_DRAIN_S))[1]:
                    task.cancel()
                await asyncio.wait(working)
            await recording.close(_DRAIN_S)
            with suppress(Unavailable):
                await purse.close()
