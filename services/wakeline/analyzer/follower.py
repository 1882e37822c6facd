"""Copy the log into ClickHouse, shard by shard and in order."""

import asyncio
from typing import Any

import msgspec
from prometheus_client import Counter

from wakeline.analyzer.warehouse import Warehouse
from wakeline.bus.reader import read
from wakeline.bus.streams import Stored, last_sequence
from wakeline.log import Commit, Log

_INSERT_BYTES = 16 << 20
_COPIED = Counter("wakeline_analyzer_commits", "Commits copied into ClickHouse")
_decode = msgspec.msgpack.Decoder(Commit[dict[str, Any]]).decode
_encode_lines = msgspec.json.Encoder().encode_lines


class Follower:
    def __init__(self, log: Log, warehouse: Warehouse, positions: dict[int, int]) -> None:
        self._log = log
        self._warehouse = warehouse
        self._positions = positions
        self._lock = asyncio.Lock()

    async def catch_up(self) -> None:
        """On return, ClickHouse holds everything that was committed before the call."""
        async with self._lock:
            wire, rows = self._log.wire, bytearray()
            reached = dict(self._positions)
            heads = await asyncio.gather(*(last_sequence(wire, stream) for stream in self._log.streams))
            for shard, head in enumerate(heads):
                if head < reached.get(shard, 0):
                    # The store was put back to an older copy, and will use these sequences again.
                    await asyncio.to_thread(self._warehouse.forget, shard)
                    self._positions[shard] = reached[shard] = 0
                if head <= reached.get(shard, 0):
                    continue
                async for batch in read(wire, self._log.streams[shard], "log.>", reached.get(shard, 0)):
                    rows += _rows(shard, reached.get(shard, 0), batch)
                    reached[shard] = batch[-1].sequence
                    _COPIED.inc(len(batch))
                    if len(rows) > _INSERT_BYTES:
                        await self._insert(rows, reached)
            if rows:
                await self._insert(rows, reached)

    async def _insert(self, rows: bytearray, reached: dict[int, int]) -> None:
        await asyncio.to_thread(self._warehouse.insert, bytes(rows))
        self._positions.update(reached)
        rows.clear()


def _rows(shard: int, after: int, batch: list[Stored]) -> bytes:
    """Every sequence gets a row, since the position is read from them. Rows with no kind are not shown."""
    rows: list[tuple[object, ...]] = []
    for stored in batch:
        if stored.sequence > after + 1:
            rows += [(shard, skipped, 0, 0, "", "", "", "", {}) for skipped in range(after + 1, stored.sequence)]
        after = stored.sequence
        kind, _, id = stored.subject.split(".", 2)[2].partition(".")
        try:
            commit = _decode(stored.data)
        except msgspec.DecodeError:
            rows.append((shard, stored.sequence, 0, 0, kind, id, "", "Unreadable", {}))
            continue
        at, actor = f"{commit.stamp.at:.6f}", commit.stamp.actor
        for position, event in enumerate(commit.events):
            rows.append((shard, stored.sequence, position, at, kind, id, actor, event.pop("type", ""), event))
    return _encode_lines(rows)
