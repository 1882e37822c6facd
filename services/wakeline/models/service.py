import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from msgspec.structs import replace
from prometheus_client import Counter

from wakeline.domain.calls import INTERRUPT
from wakeline.domain.models import COMPLETE, RULES, Failure, Model, ModelReply, ModelRequest, estimate_tokens
from wakeline.domain.presence import Presence
from wakeline.errors import Invalid, unknown
from wakeline.models import rules
from wakeline.models.provider import Client
from wakeline.runtime import Runtime

_ATTEMPTS = Counter("wakeline_model_requests", "Requests sent to a model provider")
_MIN_OUTPUT_TOKENS = 256
_READ_BUFFER_BYTES = 1 << 20


class Models:
    def __init__(self, runtime: Runtime, session: aiohttp.ClientSession) -> None:
        settings = runtime.settings
        clients = {provider.name: Client(provider, session, runtime.redactor) for provider in settings.providers}
        self._listed = {
            entry.id: (
                Model(entry.id, entry.input_price, entry.output_price, entry.cached_input_price),
                clients[entry.provider],
            )
            for entry in settings.models
        }
        self._windows = {entry.id: entry.context_window for entry in settings.models}
        # With no allowlist, any other id is passed on to the first provider.
        self._fallback = None if settings.config.models else next(iter(clients.values()), None)
        self._asking: dict[str, asyncio.Task[object] | None] = {}
        offered = [*(model for model, _ in self._listed.values()), Model(RULES, 0, 0)]
        offered.sort(key=lambda model: model.id != settings.default_model)
        self.presence = Presence(
            "models", runtime.instance, models=tuple(offered), any_model=self._fallback is not None
        )
        for id in (settings.config.approvals.reviewer_model, settings.config.approvals.answerer_model):
            if id and id not in self._listed and not self._fallback:
                raise Invalid(f"{settings.config_path}: approvals: {unknown('model', id, self._listed)}")

    async def complete(self, request: ModelRequest) -> ModelReply:
        if request.model == RULES:
            return rules.complete(request)
        model, client = self._listed.get(request.model) or (Model(request.model), self._fallback)
        if client is None:
            return Failure(unknown("model", request.model, [*self._listed, RULES]))
        if request.max_output_tokens and (window := self._windows.get(request.model)):
            # Some servers refuse a limit that would not fit their window, however short the answer.
            room = window - estimate_tokens(len(request.messages) + len(request.tools))
            request = replace(request, max_output_tokens=min(request.max_output_tokens, max(room, _MIN_OUTPUT_TOKENS)))
        _ATTEMPTS.inc()
        self._asking[request.id] = asyncio.current_task()
        try:
            return await client.complete(request, model)
        finally:
            self._asking.pop(request.id, None)

    async def interrupt(self, request: str) -> None:
        if task := self._asking.get(request):
            task.cancel()


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        read_bufsize=_READ_BUFFER_BYTES,
    ) as session:
        models = Models(runtime, session)
        await runtime.bus.listen(INTERRUPT, models.interrupt)
        subscription = await runtime.bus.serve(COMPLETE, models.complete)
        yield models.presence
        await subscription.unsubscribe()
