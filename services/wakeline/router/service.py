import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.domain.conversation import CHAT, START_IN_CONVERSATION
from wakeline.domain.presence import Presence
from wakeline.intents import Intent
from wakeline.places import cache_folder
from wakeline.router import prompts
from wakeline.router.exchange import Desk
from wakeline.router.intents import BUILT_IN
from wakeline.router.reading import Reader
from wakeline.router.router import Router
from wakeline.runtime import Runtime
from wakeline.runtime.loading import load
from wakeline.runtime.memo import Memo
from wakeline.runtime.stop import StopButton

logger = logging.getLogger(__name__)
_LOAD_WAIT_S = 20


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    settings = runtime.settings
    taken = [prompts.TOOLS, prompts.CHAT, *(each.name for each in BUILT_IN)]
    intents = [*BUILT_IN, *load(Intent, settings.config.intents, settings.config_path.parent, taken)]
    reader = Reader(intents)
    # A daemon, so that a slow download holds up neither the start for long, nor the exit at all.
    loading = threading.Thread(target=_load, args=(reader,), daemon=True)
    loading.start()
    button, classifier = await StopButton.install(runtime), prompts.Classifier(intents)
    memo = Memo(runtime.bus.wire.client, runtime.tasks)
    router = Router(Desk(runtime, await runtime.roster(), await runtime.settling(), button, memo, reader, classifier))
    await runtime.bus.serve(CHAT, router.chat)
    await runtime.bus.serve(START_IN_CONVERSATION, router.start)
    await asyncio.to_thread(loading.join, _LOAD_WAIT_S)
    yield Presence("router", runtime.instance)


def _load(reader: Reader) -> None:
    try:
        reader.load(cache_folder())
    except Exception as error:
        logger.warning("the embedding model could not be loaded, so fewer turns are answered from state: %s", error)
