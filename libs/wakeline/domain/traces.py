"""Asking the `analyzer` service about history."""

from typing import Any

from wakeline.bus import Endpoint
from wakeline.log import Value


class Query(Value, frozen=True):
    sql: str
    actor: str
    """Rows that are private to someone else are left out."""


class Rows(Value, frozen=True):
    columns: list[str]
    rows: list[list[Any]]


QUERY = Endpoint[Query, bytes]("analyzer.query", Query, bytes)
"""Answers with `Rows` as JSON, since ClickHouse has values that msgpack lacks."""
