"""Run services in this process until it is told to stop."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import uvloop
from faststream import FastStream
from faststream.nats import NatsBroker

from wakeline.errors import Invalid, Unavailable
from wakeline.redaction import Redactor
from wakeline.runtime.runtime import Runtime, Service
from wakeline.settings import Settings

logger = logging.getLogger(__name__)
_CONNECT_S = 20


class _RedactingFormatter(logging.Formatter):
    def __init__(self, name: str, redactor: Redactor) -> None:
        super().__init__(f"%(asctime)s %(levelname)s {name}: %(message)s")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.text(super().format(record))


def run(name: str, services: Sequence[Service], settings: Settings) -> None:
    stack = settings.data.addresses()
    url = settings.env.nats_url or (stack.nats_url if stack else None)
    if url is None:
        raise Invalid("set WAKELINE_NATS_URL, or start `wakeline up` on the same data folder")
    redactor = Redactor(settings.secrets())
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(name, redactor))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    uvloop.run(_serve(name, services, settings, url, redactor))


async def _serve(name: str, services: Sequence[Service], settings: Settings, url: str, redactor: Redactor) -> None:
    last_error = ""

    async def note(error: Exception) -> None:
        nonlocal last_error
        if not isinstance(error, ConnectionError) and str(error) != last_error:
            logger.warning("NATS: %s", error)
        last_error = str(error)

    broker = NatsBroker(
        url,
        name=name,
        logger=None,
        error_cb=note,
        max_reconnect_attempts=-1,
        reconnect_time_wait=0.1,  # type: ignore[arg-type]
        ping_interval=1,
        max_outstanding_pings=3,
        drain_timeout=1,
    )
    running = AsyncExitStack()

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_CONNECT_S):
                client = await broker.connect()
        except TimeoutError:
            raise Unavailable(f"can't reach NATS at {urlsplit(url).netloc.rpartition('@')[2]}: {last_error}") from None
        async with running:
            runtime = await running.enter_async_context(Runtime.open(settings, client, redactor))
            for service in services:
                presence = await running.enter_async_context(service(runtime))
                await running.enter_async_context(runtime.present(presence))
            gc.freeze()
            yield

    # Services stop in on_shutdown, which runs while the connection is still open.
    await FastStream(broker, logger=None, lifespan=lifespan, on_shutdown=[running.aclose]).run(sleep_time=0.2)
