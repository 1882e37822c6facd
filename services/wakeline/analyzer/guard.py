"""Let through only a single query that reads the trace tables with harmless functions."""

import logging
import re
from collections.abc import Iterable
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from wakeline.analyzer.schema import LOG_PREFIX, VIEWS
from wakeline.errors import Invalid, unknown

_ONLY_QUERIES = "only SELECT, DESCRIBE and SHOW TABLES are allowed"

# The engine's own function categories. What is in none of them, such as `file` or `dictGet`, is refused.
_CATEGORIES = frozenset(
    [
        "Aggregate Functions",
        "Arithmetic",
        "Arrays",
        "Bit",
        "Comparison",
        "Conditional",
        "Dates and Times",
        "Distance",
        "Encoding",
        "Hash",
        "JSON",
        "Logical",
        "Map",
        "Mathematical",
        "Null",
        "Random Number",
        "Rounding",
        "String",
        "String Replacement",
        "String Search",
        "String Splitting",
        "Time Window",
        "Tuple",
        "Type Conversion",
        "URL",
        "UUID",
        "Window Functions",
    ]
)
_ALSO_HARMLESS = re.compile(r"formatreadable.*|bar|transform|totypename|version|user|digits|ignore|format|null|values")
_LITERALS = (TokenType.STRING, TokenType.NUMBER)

logging.getLogger("sqlglot").setLevel(logging.ERROR)


class Guard:
    def __init__(
        self, functions: Iterable[tuple[str, str]], table_functions: Iterable[str], databases: Iterable[str]
    ) -> None:
        """`functions` are the engine's, each with its category."""
        functions = list(functions)
        allowed = {name.lower() for name, category in functions if category in _CATEGORIES}
        others = {name.lower() for name, _ in functions} - allowed
        self._functions = {name for name in others if not _ALSO_HARMLESS.fullmatch(name)}
        self._table_functions = {name.lower() for name in table_functions} - allowed - {"null", "values"}
        self._databases = {name.lower() for name in databases}

    def check(self, sql: str) -> None:
        """`sql` is as ClickHouse formats it, so it has no comment or quoting that two parsers could read apart."""
        try:
            _check_tree(sqlglot.parse_one(sql, read="clickhouse"))
            self._check_words(sql)
        except SqlglotError:
            raise Invalid(f"{_ONLY_QUERIES}, and this can't be read as one") from None
        except RecursionError:
            raise Invalid("the query is nested too deeply") from None

    def _check_words(self, sql: str) -> None:
        """ClickHouse takes a function as a bare word, and a table after IN, where the tree shows only a column."""
        for token, following in pairwise(sqlglot.tokenize(f"{sql}\n;", read="clickhouse")):
            if token.token_type in _LITERALS:
                continue
            word = token.text.lower()
            called, qualifies = following.token_type is TokenType.L_PAREN, following.token_type is TokenType.DOT
            if word in self._functions or (called and word in self._table_functions):
                raise Invalid(f"the function {token.text} is not allowed; if you mean it as a name, pick another")
            if (
                word.startswith(LOG_PREFIX)
                or (qualifies and word in self._databases)
                or "\\" in sql[token.start : token.end + 1]
            ):
                raise Invalid(unknown("table", token.text, VIEWS))


def _check_tree(statement: exp.Expr) -> None:
    if not isinstance(statement, exp.Query | exp.Describe):
        raise Invalid(_ONLY_QUERIES)
    named = {cte.alias for cte in statement.find_all(exp.CTE)}
    for node in statement.walk():
        if isinstance(node, exp.DML | exp.DDL | exp.Command | exp.Into | exp.Placeholder):
            raise Invalid(f"{_ONLY_QUERIES}, with no INTO and no parameters")
        if isinstance(node, exp.Query | exp.Describe) and (node.args.get("settings") or node.args.get("format")):
            raise Invalid("SETTINGS and FORMAT are not allowed")
        if isinstance(node, exp.Table):
            plain = isinstance(node.this, exp.Identifier) and not node.db
            if not plain or (node.name not in VIEWS and node.name not in named):
                raise Invalid(unknown("table", node.sql("clickhouse"), VIEWS))
