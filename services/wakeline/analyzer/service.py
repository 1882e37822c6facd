import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from clickhouse_connect.driver.exceptions import ClickHouseError

from wakeline.analyzer.follower import Follower
from wakeline.analyzer.warehouse import Warehouse
from wakeline.domain.presence import Presence
from wakeline.domain.spend import SPEND, Spend
from wakeline.domain.traces import QUERY, Query
from wakeline.errors import Problem
from wakeline.runtime import Runtime
from wakeline.tasks import Tasks

_FOLLOW_S = 0.4


@asynccontextmanager
async def service(runtime: Runtime) -> AsyncIterator[Presence]:
    url, folder = runtime.settings.env.clickhouse_url, runtime.settings.data.make() / "clickhouse"
    try:
        warehouse = await asyncio.to_thread(Warehouse, url, folder, runtime.log.identity.id)
        follower = Follower(runtime.log, warehouse, await asyncio.to_thread(warehouse.positions))
    except ClickHouseError as error:
        remedy = (
            "check WAKELINE_CLICKHOUSE_URL" if url else f"if {folder} is damaged, delete it: it is rebuilt from the log"
        )
        raise Problem(f"can't open ClickHouse ({remedy}): {error}") from error

    async def answer(query: Query) -> bytes:
        await follower.catch_up()
        return await asyncio.to_thread(warehouse.query, query)

    async def spend(actor: str) -> Spend:
        await follower.catch_up()
        return (await asyncio.to_thread(warehouse.books)).spend(actor, runtime.settings.config.spend)

    following = Tasks()
    following.every(_FOLLOW_S, follower.catch_up)
    subscriptions = [await runtime.bus.serve(QUERY, answer), await runtime.bus.serve(SPEND, spend)]
    try:
        yield Presence("analyzer", runtime.instance)
    finally:
        for subscription in subscriptions:
            await subscription.unsubscribe()
        await following.close()
        await asyncio.to_thread(warehouse.close)
