"""Finds the tables and names that a piece of SQL text refers to."""

import logging
import re
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

from lakegraph.sql.lineage.skimming import table_positions
from lakegraph.sql.lineage.tokens import keywords_of, opening_tokens, spelt_name_at

if TYPE_CHECKING:
    from sqlglot import exp

# sqlglot's warnings quote the statement, which may hold literals.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

# A job's platform says little about its SQL dialect, so these are tried after the platform's.
COMMON_DIALECTS = ("", "spark", "bigquery", "tsql")
_NEEDS_A_STRING = re.compile(
    r"(\b(?:DATE|TIME|TIMESTAMP|DECIMAL|DOUBLE|REAL|(?:BIG|SMALL|TINY)?INT|INTEGER|(?:VAR)?CHAR"
    r"|BOOLEAN|JSON|UUID|IPADDRESS|ESCAPE|ZONE) ?)\?",
    re.IGNORECASE,
)
_NEEDS_A_TRUTH_VALUE = re.compile(r"(\bIS (?:NOT )?)\?", re.IGNORECASE)


@lru_cache(maxsize=1024)
def tables_named(sql: str, dialect: str | None) -> frozenset[tuple[str, ...]] | None:
    """Return each table's name, with as many parts as the text gives, or None if unsure."""
    # sqlglot is slow to import, and most requests never need it.
    import sqlglot

    for each, text in product((dialect, *COMMON_DIALECTS), dict.fromkeys([sql, _filled(sql)])):
        # On odd text sqlglot raises more than its own errors.
        with suppress(Exception):
            return _tables(list(filter(None, sqlglot.parse(text, dialect=each))))
    return None


def _filled(sql: str) -> str:
    """Put back a literal for each `?` that cannot stand for one, as in `DATE ?`."""
    return _NEEDS_A_STRING.sub(r"\1'1'", _NEEDS_A_TRUTH_VALUE.sub(r"\1TRUE", sql))


def _tables(statements: list["exp.Expr"]) -> frozenset[tuple[str, ...]]:
    from sqlglot import exp
    from sqlglot.optimizer.scope import traverse_scope

    names = set()
    for statement in statements:
        if statement.find(exp.Command, exp.Use):
            raise ValueError("It is not understood, or it changes what names mean.")
        common_expressions = {
            id(table)
            for scope in traverse_scope(statement)
            for table in scope.tables
            if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
        }
        for table in statement.find_all(exp.Table):
            if not table.name:
                raise ValueError("A table function reads what its arguments say.")
            if id(table) not in common_expressions:
                names.add(tuple(part.name for part in table.parts))
    return frozenset(names)


def tables_after_from(expression: str) -> set[str]:
    """Return the last part of each table name in an expression's subqueries, in lower case."""
    if not mentions(expression, "select"):
        return set()
    tokens = opening_tokens(expression, None)
    keywords = keywords_of(tokens)
    starts = (
        at for at in table_positions(keywords) if keywords[at] not in ("(", "SELECT", "UNNEST")
    )
    names = (spelt_name_at(tokens, at, None)[0] for at in starts)
    # A name that cannot be read is no known table's.
    return {name[-1].lower().rpartition(".")[2] if name else "" for name in names}


def mentions(sql: str, name: str) -> bool:
    """Check whether `name` appears anywhere in the text as a whole word, comments included."""
    spellings = "|".join(map(re.escape, {name, name.replace('"', '""')}))
    return re.search(rf"(?<!\w)(?:{spellings})(?!\w)", sql, re.IGNORECASE) is not None
