"""Take a request down its ladder: set its cost aside, try, retry, and fail over until an answer begins."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec
from prometheus_client import Counter

from wakeline.domain.models import Remedy, Usage
from wakeline.domain.spend import ModelCalled
from wakeline.domain.tiers import ROUTED, Tier
from wakeline.errors import Forbidden, Invalid, OverBudget, Problem
from wakeline.models.breaker import Breaker
from wakeline.models.caps import Output
from wakeline.models.catalog import Catalog
from wakeline.models.ladder import Rung
from wakeline.models.ledger import Ledger
from wakeline.models.meter import Meter
from wakeline.models.provider import AttemptFailed
from wakeline.models.purse import Purse
from wakeline.redaction import Redactor

M = TypeVar("M", bound=Meter)

_ROUNDS = 3
_FIRST_RETRY_S = 0.25
_PASSING = (0, 408, 409, 429)
_THIS_MODEL_ONLY = (401, 402, 403, 404, 405)
"""Asking again won't help, but another model may."""
_MIN_OUTPUT_TOKENS = 256
_ATTEMPTS = Counter("wakeline_model_requests", "Requests sent to a model provider")
_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class Job(Generic[M]):
    actor: str
    asked: str
    tier: Tier
    fields: dict[str, Any]
    """The request's body, less its model, its output limit and its streaming."""
    input_tokens: int
    new_meter: Callable[[], M]
    output_limit: int | None = None
    choices: int = 1
    stream: bool = True
    """Whether to stream from a provider that allows it."""
    priced_only: bool = False
    real_frames: bool = False
    patience_s: float = 10
    """How long to wait, in all, for a provider that is resting or has said when to come back."""
    usage: Usage = field(default_factory=Usage)
    """Of the last attempt, even if it was cancelled. Earlier ones that cost anything go straight into the ledger."""
    model: str = ""
    """The one that was tried last."""


class JobFailed(Exception):
    def __init__(self, reason: str, remedy: Remedy, status: int, body: bytes = b"", wait_s: float = 0) -> None:
        super().__init__(reason)
        self.remedy = remedy
        self.status = status
        self.body = body
        """The provider's own words, for a bad request."""
        self.wait_s = wait_s


class Dispatcher:
    def __init__(self, catalog: Catalog, purse: Purse, ledger: Ledger, redactor: Redactor) -> None:
        self._ledger = ledger
        self._catalog = catalog
        self._purse = purse
        self._redactor = redactor
        self._not_before: dict[str, float] = {}
        """By model: what Retry-After has asked for."""
        self._breakers: dict[str, Breaker] = {}
        """For each model that answers with errors. A provider's own breaker is for not answering at all."""

    async def run(self, job: Job[M]) -> M:
        try:
            return await self._climb(job, self._rungs(job))
        except Problem as error:
            passing = error.status == 503
            raise JobFailed(str(error), Remedy.ASK_AGAIN if passing else Remedy.NONE, error.status) from error

    def cost_of(self, model: str, output_tokens: int) -> Usage:
        return self._catalog.rungs_for(model, Tier.STANDARD)[0].model.usage(0, output_tokens, estimated=True)

    def _rungs(self, job: Job[M]) -> list[Rung]:
        rungs = self._catalog.rungs_for(job.asked, job.tier)
        if job.real_frames and not (rungs := [rung for rung in rungs if rung.real_frames]):
            raise Forbidden("no vision model's provider may see real cameras; `real_frames = true` allows one")
        if job.priced_only and not (rungs := [rung for rung in rungs if rung.model.priced]):
            raise Invalid("a USD budget needs a model with prices")
        # The estimate errs high, so only what is twice too large surely does not fit.
        return [rung for rung in rungs if (rung.context_window or 1 << 60) * 2 > job.input_tokens] or rungs

    async def _climb(self, job: Job[M], rungs: list[Rung]) -> M:
        deadline = time.monotonic() + job.patience_s
        troubles: dict[str, tuple[int, str]] = {}
        rounds = 0
        while True:
            tried = False
            for rung in list(rungs):
                id, now = rung.model.id, time.monotonic()
                if now < self._ready_at(rung):
                    status = 429 if now < self._not_before.get(id, 0) else 503
                    troubles.setdefault(id, (status, "it is resting after failures"))
                    continue
                tried = True
                try:
                    return await self._attempt(job, rung)
                except OverBudget as error:
                    troubles[id] = (429, str(error))
                    rungs.remove(rung)
                except AttemptFailed as error:
                    troubles[id] = (error.status, self._describe(rung, error))
                    if job.usage.tokens:
                        wasted, job.usage = job.usage, Usage()
                        self._ledger.note(ModelCalled(job.actor, "retried", id, wasted, job.tier.value, "failed"))
                    if error.status in _THIS_MODEL_ONLY or 300 <= error.status < 400:
                        rungs.remove(rung)
            rounds += tried
            now = time.monotonic()
            wait_s = min((self._ready_at(rung) for rung in rungs), default=now) - now
            if not rungs or rounds == _ROUNDS or (wait_s > 0 and now + wait_s > deadline):
                status = 429 if all(status == 429 for status, _ in troubles.values()) else 503 if rungs else 502
                reasons = "; ".join(f"{id}: {reason}" for id, (_, reason) in troubles.items())
                raise JobFailed(reasons[:2000], Remedy.PERSON, status, wait_s=max(wait_s, 1) if rungs else 0)
            jitter_s = random.uniform(0.5, 1) * _FIRST_RETRY_S * 2 ** max(rounds - 1, 0)
            # In steps, since a probe by another request may end a provider's rest early.
            await asyncio.sleep(min(max(wait_s, 0), 1) + jitter_s)

    async def _attempt(self, job: Job[M], rung: Rung) -> M:
        client, meter = self._catalog.clients[rung.provider], job.new_meter()
        output = Output(job.output_limit, job.choices, rung.context_window)
        reservation = await self._purse.reserve(job.actor, rung.model, job.input_tokens, output)
        id = job.model = rung.model.id
        billed, breakers = True, (client.breaker, self._breakers.get(id) or Breaker())
        for breaker in breakers:
            breaker.sending(time.monotonic())
        _ATTEMPTS.inc()
        try:
            await client.complete(self._body(job, rung, reservation.plan.output_limit), meter)
        except AttemptFailed as error:
            billed = error.billed or meter.worked
            self._note(id, client.breaker, error)
            if meter.begun:
                raise JobFailed(self._describe(rung, error), Remedy.ASK_AGAIN, 502) from error
            if 400 <= error.status < 500 and error.status not in (*_PASSING, *_THIS_MODEL_ONLY):
                raise JobFailed(self._describe(rung, error), Remedy.NONE, error.status, error.body) from error
            raise
        finally:
            job.usage = self._with_savings(job, meter.usage(rung.model, job.input_tokens)) if billed else Usage()
            self._purse.settle(reservation, job.usage)
        client.breaker.succeeded()
        self._breakers.pop(id, None)
        return meter

    def _note(self, model: str, provider: Breaker, error: AttemptFailed) -> None:
        now = time.monotonic()
        provider.succeeded() if error.status else provider.failed(now)
        if error.status >= 500:
            self._breakers.setdefault(model, Breaker()).failed(now)
        elif error.status:
            self._breakers.pop(model, None)
        if error.wait_s:
            self._not_before[model] = now + error.wait_s

    def _body(self, job: Job[M], rung: Rung, cap_limit: int | None) -> bytes:
        provider = self._catalog.clients[rung.provider].settings
        body = {**({} if job.tier is Tier.REASONING else rung.thinking_off), **job.fields, "model": rung.model.id}
        limit = job.output_limit or cap_limit
        if limit and "max_completion_tokens" not in body and "max_tokens" not in body:
            if rung.context_window:
                # Some servers refuse a limit that would not fit their window, however short the answer.
                limit = min(limit, max(rung.context_window - job.input_tokens, _MIN_OUTPUT_TOKENS))
            body[provider.output_limit_field] = limit
        elif limit:
            # The caller's own limit, under the name that this provider heeds.
            body.pop("max_tokens", None)
            body.pop("max_completion_tokens", None)
            body[provider.output_limit_field] = limit
        options = body.pop("stream_options", None)
        if job.stream and provider.stream:
            body |= {"stream": True, "stream_options": {**(options or {}), "include_usage": True}}
        return _encode(body)

    def _with_savings(self, job: Job[M], usage: Usage) -> Usage:
        dearest = self._catalog.dearest
        if job.asked not in ROUTED or dearest is None or usage.usd is None:
            return usage
        otherwise = dearest.usage(usage.input_tokens, usage.output_tokens, usage.cached_input_tokens).usd or 0
        return msgspec.structs.replace(usage, saved_usd=max(0.0, otherwise - usage.usd))

    def _ready_at(self, rung: Rung) -> float:
        breakers = (self._catalog.clients[rung.provider].breaker, self._breakers.get(rung.model.id))
        return max(self._not_before.get(rung.model.id, 0), *(each.closed_from for each in breakers if each))

    def _describe(self, rung: Rung, error: AttemptFailed) -> str:
        # Redacted before it is cut, or the cut could leave most of a key behind.
        return f"provider {rung.provider}: {self._redactor.text(str(error))[:500]}"
