"""Writes the queries that ran: their shapes, their reads, and the days that were observed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pyroaring import BitMap
from sqlalchemy import Text, bindparam, select

from lakegraph.lineage.writing.stored_forms import digest_of, node_name
from lakegraph.model.batches import grouped
from lakegraph.sources.records import QueryRecord
from lakegraph.store.column_types import among
from lakegraph.store.names import Name
from lakegraph.store.tables import counted_queries, observed_days, query_shapes, reads
from lakegraph.store.transaction import Transaction

# A longer query is counted, and its text is not kept.
MAX_SQL_CHARACTERS = 50_000
# Trino's ids have the date, the time, a counter that wraps at 100,000, and the coordinator.
_SERIAL_ID = re.compile(r"(\d{8}_\d{3})(\d)\d\d_(\d{5})(_[a-z0-9]{5})", re.ASCII)

_WORKSPACE = bindparam("workspace", type_=Text)
_COUNTED = select(counted_queries).where(
    among(counted_queries.c.series), counted_queries.c.workspace == _WORKSPACE
)
_DAYS = select(observed_days).where(
    among(observed_days.c.day), observed_days.c.workspace == _WORKSPACE
)
_SHAPES = select(*query_shapes.c["digest", "id"]).where(among(query_shapes.c.digest))
_READS = select(reads).where(among(reads.c.query))


def write_queries(
    tx: Transaction,
    workspace: str,
    source: str,
    queries: Sequence[QueryRecord],
    ids: Mapping[Name, int],
) -> None:
    _write_observed_days(tx, workspace, source, queries)
    distinct = {query.query_id: query for query in queries if query.reads}
    if uncounted := _without_counted(tx, workspace, list(distinct.values())):
        shape_ids = _ensure_shapes(tx, [_shape_row(query, ids) for query in uncounted])
        _write_reads(tx, source, list(zip(uncounted, shape_ids, strict=True)), ids)


def _write_observed_days(
    tx: Transaction, workspace: str, source: str, queries: Sequence[QueryRecord]
) -> None:
    by_day = grouped(queries, lambda query: (query.namespace, query.at.toordinal()))
    rows = tx.db.execute(_DAYS, {"keys": {day for _, day in by_day}, "workspace": workspace})
    stored = {
        key: row
        for row in rows
        if row.source == source and (key := (row.namespace, row.day)) in by_day
    }
    wanted = []
    for (namespace, day), of_day in by_day.items():
        times = [query.at for query in of_day]
        if row := stored.get((namespace, day)):
            times += [row.first_at, row.last_at]
        wanted.append(
            {"workspace": workspace, "source": source, "namespace": namespace, "day": day}
            | {"first_at": min(times), "last_at": max(times)}
        )
    tx.reconcile(observed_days, ["namespace", "day"], stored.values(), wanted)


def _without_counted(
    tx: Transaction, workspace: str, queries: Sequence[QueryRecord]
) -> list[QueryRecord]:
    """Leave out the queries that a daily total has, and record those that are about to join one."""
    by_series = grouped(queries, lambda query: _serial(query.query_id)[0])
    rows = tx.db.execute(_COUNTED, {"keys": by_series, "workspace": workspace}) if queries else ()
    stored = {row.series: row for row in rows}
    uncounted, wanted = [], []
    for series, members in by_series.items():
        numbers = BitMap.deserialize(stored[series].numbers) if series in stored else BitMap()
        new = [query for query in members if _serial(query.query_id)[1] not in numbers]
        uncounted += new
        if tallied := [query for query in new if query.is_tallied]:
            numbers.update(_serial(query.query_id)[1] for query in tallied)
            numbers.run_optimize()
            at = max(query.at for query in tallied)
            wanted.append(
                {"workspace": workspace, "series": series, "numbers": numbers.serialize(), "at": at}
            )
    replaced = [stored[row["series"]] for row in wanted if row["series"] in stored]
    tx.reconcile(counted_queries, ["series"], replaced, wanted)
    return uncounted


def _serial(query_id: str) -> tuple[str, int]:
    """Split an id into a series and a number. Ten minutes of Trino's ids are one series."""
    if not (found := _SERIAL_ID.fullmatch(query_id)):
        return digest_of(query_id), 0
    ten_minutes, minute, counter, coordinator = found.groups()
    return ten_minutes + coordinator, int(minute + counter)


def _shape_row(query: QueryRecord, ids: Mapping[Name, int]) -> dict[str, Any]:
    tables: list[list[Any]] = [
        [ids[node_name(name)], None if columns is None else sorted(columns), is_direct]
        for name, columns, is_direct in query.reads
    ]
    # A name has an id only if the query gave lineage into it.
    written = [ids.get(node_name(name)) for name in query.writes]
    sql, dialect = query.query or (None, None)
    row = {
        "sql": sql if sql and len(sql) <= MAX_SQL_CHARACTERS else None,
        "dialect": dialect,
        "tables": sorted(tables, key=lambda table: table[0]),
        "joins": sorted(sorted(ids[node_name(name)] for name in pair) for pair in query.joins),
        "writes": sorted(filter(None, written)) if all(written) else [],
    }
    return row | {"digest": digest_of(row)}


def _ensure_shapes(tx: Transaction, rows: Sequence[dict[str, Any]]) -> list[int]:
    """Insert the missing shapes, and return the id of each row."""
    by_digest = {row["digest"]: row for row in rows}
    ids: dict[str, int] = dict(tx.db.execute(_SHAPES, {"keys": by_digest}).all())
    missing = [digest for digest in by_digest if digest not in ids]
    new_ids = tx.insert_for_ids(query_shapes, [by_digest[digest] for digest in missing])
    ids.update(zip(missing, new_ids, strict=True))
    return [ids[row["digest"]] for row in rows]


def _write_reads(
    tx: Transaction,
    source: str,
    shaped: Sequence[tuple[QueryRecord, int]],
    ids: Mapping[Name, int],
) -> None:
    """Add each query to its rows: those of its own, or those of its shape, user and day."""
    own_keys = [digest_of(query.query_id) for query, _ in shaped]
    keys = [
        digest_of([shape_id, query.user, query.at.toordinal()]) if query.is_tallied else own_key
        for (query, shape_id), own_key in zip(shaped, own_keys, strict=True)
    ]
    rows = tx.db.execute(_READS, {"keys": {*keys, *own_keys}}).all()
    logged = {(row.query, row.name_id) for row in rows}
    stored = {(row.query, row.name_id): row for row in rows if row.source == source}
    wanted: dict[tuple[str, int], dict[str, Any]] = {}
    for (query, shape_id), key, own_key in zip(shaped, keys, own_keys, strict=True):
        for name_id in {ids[node_name(read.name)] for read in query.reads}:
            row = {"query": key, "name_id": name_id, "source": source, "shape_id": shape_id}
            row |= {"reader": query.user and digest_of(query.user), "reader_name": query.user}
            row |= {"query_count": 1, "first_at": query.at, "at": query.at}
            if query.is_tallied:
                if (own_key, name_id) in logged:
                    continue
                earlier = stored[key, name_id]._asdict() if (key, name_id) in stored else None
                if total := wanted.get((key, name_id), earlier):
                    row["query_count"] = total["query_count"] + 1
                    row["first_at"] = min(total["first_at"], query.at)
                    row["at"] = max(total["at"], query.at)
            wanted[key, name_id] = row
    replaced = [stored[key] for key in wanted if key in stored]
    tx.reconcile(reads, ["query", "name_id"], replaced, wanted.values())
