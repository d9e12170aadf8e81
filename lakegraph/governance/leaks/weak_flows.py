"""Finds the columns that a statement only hashes or only aggregates on their way to its target.

The statement's lineage is worked out again without the arguments of those functions. A flow that
is then gone went through one of them on every path, whatever subqueries and unions lie between.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection

from lakegraph.model.entities import DataJob, Field, Table
from lakegraph.model.leaks import ValueFlow
from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.results import TableName
from lakegraph.store.names import Fact, read_facts
from lakegraph.store.snapshot import read_view_definitions

# MIN, MAX, percentiles and the functions that gather lists return the values themselves.
_AGGREGATE = (
    r"count|count_?if|count_big|sum|avg|mean|geometric_mean|approx_(?:count_)?distinct|uniq"
    r"|(?:stddev|stdev|var|covar)(?:_?pop|_?samp|p)?|variance|corr|skewness|kurtosis|regr_\w+"
    r"|bool_and|bool_or|every|checksum"
)
_HASH = (
    r"(?:hmac_)?(?:md5|sha(?:1|2|224|256|384|512)?)(?:_hex|_binary)?|hmac|digest|hash|hashbytes"
    r"|standard_hash|ora_hash|xxhash64|crc32|murmur3|spooky_hash_v2_\d+|farm_fingerprint"
)
_AGGREGATES, _EITHER = (
    re.compile(it, re.IGNORECASE) for it in (_AGGREGATE, f"{_AGGREGATE}|{_HASH}")
)
_ANY_CALL = re.compile(rf"\b(?:{_EITHER.pattern})\s*\(", re.IGNORECASE)

# The datasets that a statement is known to use: the parts of each one's name, and its columns.
Known: TypeAlias = tuple[tuple[TableName, tuple[Field, ...]], ...]
# An origin's position in `Known`, its top-level column, and the target's, both in lower case.
Link: TypeAlias = tuple[int, str, str]


class Definition(NamedTuple):
    """The SQL of a job or of a view."""

    sql: str
    dialect: str | None


def read_definitions(
    db: Connection, jobs: Collection[DataJob], views: Collection[Table]
) -> dict[DataJob | Table, Definition]:
    """Read the SQL of those jobs and views that may hash or aggregate anything."""
    name_ids = [job.name_id for job in jobs]
    texts, dialects = (read_facts(db, name_ids, fact) for fact in (Fact.SQL, Fact.SQL_DIALECT))
    found: dict[DataJob | Table, Definition] = {}
    for job in jobs:
        if text := texts.get(job.name_id):
            dialect = dialects[job.name_id].value if job.name_id in dialects else job.platform
            found[job] = Definition(text.value or "", dialect_of(dialect))
    stored = read_view_definitions(db, [view.row_id for view in views])
    found |= {v: Definition(stored.get(v.row_id) or "", dialect_of(v.platform)) for v in views}
    return {maker: each for maker, each in found.items() if _ANY_CALL.search(each.sql)}


@lru_cache(maxsize=4096)
def weak_links(definition: Definition, known: Known, seconds: float) -> Mapping[Link, ValueFlow]:
    """Find the weak flows into the first of `known`. SQL that is not understood has none."""
    found = [
        _links(_without(functions, *definition), definition.dialect, known, seconds)
        for functions in (None, _AGGREGATES, _EITHER)
    ]
    every, unaggregated, plain = found
    if every is None or unaggregated is None or plain is None:
        return {}
    return {
        link: ValueFlow.HASHED if link in unaggregated else ValueFlow.AGGREGATED
        for link in every - plain
    }


def _without(functions: re.Pattern[str] | None, sql: str, dialect: str | None) -> str:
    """Blank each call of some functions, and put a value for each literal that was removed."""
    tokens = list(code_of(sql, dialect))
    keywords = [*(token.keyword for token in tokens), ""]
    depths = list(accumulate((each == "(") - (each == ")") for each in keywords))
    parts, copied = list[str](), 0
    for at, token in enumerate(tokens):
        if token.start < copied:
            continue
        if token.keyword == "?":
            parts += sql[copied : token.start], "'1'"
            copied = token.end
        elif functions and keywords[at + 1] == "(" and functions.fullmatch(token.keyword):
            end = next((i for i in range(at + 2, len(tokens)) if depths[i] == depths[at]), None)
            # A running total gives each value away, and a schema's function can be anything.
            if end and keywords[end + 1] != "OVER" and keywords[at - 1] != ".":
                parts += sql[copied : token.start], "count(NULL)"
                copied = tokens[end].end
    return "".join([*parts, sql[copied:]])


@lru_cache(maxsize=2)
def _links(sql: str, dialect: str | None, known: Known, seconds: float) -> set[Link] | None:
    def position_of(table: TableName) -> int | None:
        parts = tuple(part.lower() for part in table)
        found = [
            at for at, (name, _) in enumerate(known) if name[-len(parts) :] == parts[-len(name) :]
        ]
        return found[0] if len(found) == 1 else None

    def columns_of(table: TableName) -> Sequence[Field] | None:
        return None if (at := position_of(table)) is None else known[at][1] or None

    analysis = analyse(sql, dialect=dialect, columns_of=columns_of, seconds=seconds)
    unresolved = (table for flow in analysis.flows for table in flow.unresolved)
    if analysis.problem or any(position_of(table) is not None for table in unresolved):
        return None
    return {
        (origin, each.column[0].lower(), each.to[0].lower())
        for flow in analysis.flows
        if flow.target is None or position_of(flow.target) == 0
        for each in flow.mappings
        if each.to and not each.is_indirect and (origin := position_of(each.table)) is not None
    }
