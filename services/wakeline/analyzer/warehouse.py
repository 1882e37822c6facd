"""ClickHouse, embedded or by URL. Every method blocks."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import clickhouse_connect
import msgspec
from clickhouse_connect.driver.binding import quote_identifier
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from wakeline.analyzer.guard import Guard
from wakeline.analyzer.schema import ACTOR_SETTING, LOG_PREFIX, LOG_TABLE, SCHEMA_VERSION, VIEWS
from wakeline.analyzer.spend import Books
from wakeline.domain.traces import Query
from wakeline.errors import Invalid, Unavailable

_MAX_SQL_CHARS = 32_000
_NOISE = re.compile(r"^.*?DB::Exception: |(?:\. Expected one of|: In scope SELECT formatQuery).*", re.DOTALL)
_QUERY_SETTINGS: dict[str, Any] = {
    "readonly": 2,
    "max_execution_time": 30,
    "max_memory_usage": 2 << 30,
    "max_result_rows": 100_000,
    "max_result_bytes": 32 << 20,
    "output_format_json_quote_64bit_integers": 0,
    "date_time_output_format": "iso",
}


class _Column(msgspec.Struct):
    name: str


class _Result(msgspec.Struct):
    meta: list[_Column]
    data: msgspec.Raw


class Warehouse:
    def __init__(self, url: str | None, folder: Path, store: str) -> None:
        database = (url and urlsplit(url).path.strip("/")) or "wakeline"
        place: dict[str, Any] = (
            {"dsn": url, "autogenerate_session_id": False} if url else {"interface": "chdb", "path": str(folder)}
        )
        self._table = f"{LOG_PREFIX}_{store}_{SCHEMA_VERSION}"
        self._writer: Client = clickhouse_connect.get_client(**place, database="default")
        self._writer.command(f"CREATE DATABASE IF NOT EXISTS {quote_identifier(database)}")
        self._writer.database = database
        self._create_tables()
        self._reader: Client = clickhouse_connect.get_client(**place, database=database, settings=_QUERY_SETTINGS)
        self._guard = Guard(
            self._rows(
                "SELECT f.name, if(f.alias_to = '', f.categories, a.categories) "
                "FROM system.functions AS f LEFT JOIN system.functions AS a ON f.alias_to = a.name"
            ),
            (name for (name,) in self._rows("SELECT name FROM system.table_functions")),
            (name for (name,) in self._rows("SELECT name FROM system.databases")),
        )

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def positions(self) -> dict[int, int]:
        """For each shard, the last sequence up to which nothing is missing.

        Inserts are not synced, so a power cut can lose any of them. Only what the table holds is trusted.
        """
        found = f"SELECT shard, groupBitmapState(sequence) AS seen FROM {self._table} GROUP BY shard"
        positions = {}
        for shard, count, last in self._rows(f"SELECT shard, bitmapCardinality(seen), bitmapMax(seen) FROM ({found})"):
            if count < last:
                held = f"SELECT sequence FROM {self._table} WHERE shard = {shard}"
                [(last,)] = self._rows(f"SELECT min(number) - 1 FROM numbers(1, {last}) WHERE number NOT IN ({held})")
            positions[shard] = last
        return positions

    def forget(self, shard: int) -> None:
        self._writer.command(f"ALTER TABLE {self._table} DELETE WHERE shard = {shard} SETTINGS mutations_sync = 1")

    def insert(self, rows: bytes) -> None:
        try:
            self._writer.raw_insert(self._table, insert_block=rows, fmt="JSONCompactEachRow")
        except ClickHouseError as error:
            raise Unavailable(f"ClickHouse refused an insert: {error}") from error

    def query(self, query: Query) -> bytes:
        if len(query.sql) > _MAX_SQL_CHARS:
            raise Invalid(f"a query may have {_MAX_SQL_CHARS} characters at most")
        try:
            given = {"hex": query.sql.encode().hex()}
            [(sql,)] = self._reader.query("SELECT formatQuerySingleLine(unhex({hex:String}))", given).result_rows
            if sql == "SHOW TABLES":
                sql = f"SELECT arrayJoin({sorted(VIEWS)}) AS name"
            self._guard.check(sql)
            raw = self._reader.raw_query(sql, settings={ACTOR_SETTING: query.actor}, fmt="JSONCompact")
        except OperationalError as error:
            raise Unavailable(f"ClickHouse does not answer: {error}") from error
        except ClickHouseError as error:
            raise Invalid(_NOISE.sub("", str(error))[:1000]) from error
        result = msgspec.json.decode(raw, type=_Result)
        return msgspec.json.format(
            msgspec.json.encode({"columns": [column.name for column in result.meta], "rows": result.data}), indent=-1
        )

    def books(self) -> Books:
        try:
            return Books(self._rows, self._table)
        except ClickHouseError as error:
            raise Unavailable(f"ClickHouse does not answer: {error}") from error

    def _create_tables(self) -> None:
        self._writer.command(LOG_TABLE.format(log=self._table))
        for name, select in VIEWS.items():
            self._writer.command(f"CREATE OR REPLACE VIEW {name} AS {select.format(log=self._table)}")
        for (name,) in self._rows("SELECT name FROM system.tables WHERE database = currentDatabase()"):
            if name != self._table and re.fullmatch(rf"{LOG_PREFIX}_[0-9a-f]{{16}}_\d+", name):
                self._writer.command(f"DROP TABLE {name}")

    def _rows(self, sql: str) -> list[Any]:
        return list(self._writer.query(sql).result_rows)
