"""Record the calls that belong to no episode. Those that finish together share a commit."""

import asyncio

from wakeline.domain.spend import LEDGER, ModelCalled
from wakeline.errors import Unavailable
from wakeline.log import Aggregate, Log
from wakeline.tasks import Tasks

_BATCH = 500
_PATIENCE_S = 5


class Ledger:
    def __init__(self, log: Log, replica: str, tasks: Tasks) -> None:
        self._log = Aggregate(log, LEDGER, replica)
        self._tasks = tasks
        self._waiting: list[tuple[ModelCalled, asyncio.Future[None]]] = []
        self._writing_since: float | None = None

    def check(self) -> None:
        """Nothing more is spent while spending can't be recorded."""
        if self._writing_since and asyncio.get_running_loop().time() - self._writing_since > _PATIENCE_S:
            raise Unavailable("the log can't be written to, so no model is called")

    def note(self, call: ModelCalled) -> asyncio.Future[None]:
        """The call gets recorded whether or not anyone waits for that."""
        loop = asyncio.get_running_loop()
        self._waiting.append((call, stored := loop.create_future()))
        if self._writing_since is None:
            self._writing_since = loop.time()
            self._tasks.spawn(self._write())
        return stored

    async def record(self, call: ModelCalled) -> None:
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await self.note(call)
        except TimeoutError:
            raise Unavailable("the call was made, but its cost could not be recorded yet") from None

    async def _write(self) -> None:
        try:
            while batch := self._waiting[:_BATCH]:
                self._writing_since = asyncio.get_running_loop().time()
                await self._log.apply(lambda _, calls, __: calls, [call for call, _ in batch], "models", patient=True)
                del self._waiting[: len(batch)]
                for _, stored in batch:
                    if not stored.done():
                        stored.set_result(None)
        finally:
            self._writing_since = None
