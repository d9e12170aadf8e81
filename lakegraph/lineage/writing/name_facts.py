"""Writes a source's facts about names. Of two values, the later in event time wins."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import Table, select

from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.model.batches import grouped
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.store.column_types import among
from lakegraph.store.names import ReportedValue
from lakegraph.store.tables import alias_claims, definitions, drops, job_parents
from lakegraph.store.transaction import Difference, Transaction
from lakegraph.store.vocabulary import details_of

Key = tuple[Any, ...]
_PARENTHOOD = ("name_id", "parent_id", "is_root")


def write_latest(
    tx: Transaction,
    table: Table,
    key: Sequence[str],
    source: str,
    given: Iterable[tuple[Key, ReportedValue]],
    replacing: ReadScope | None,
) -> list[Mapping[str, Any]]:
    """Write values into `name_facts` or `annotations`.

    Returns the rows that may change the latest value: a new value, or a repeated one, which can
    overtake another source's. A snapshot overrules what was stored before it was read, whichever is
    the later.
    """
    candidates = grouped(given, lambda pair: pair[0])
    stored, contested = _read_rows(tx, table, key, source, candidates)
    wanted = []
    for values, pairs in candidates.items():
        latest = max((statement for _, statement in pairs), key=lambda each: each.recency)
        if row := stored.get(values):
            known = ReportedValue(row.value, row.observed_at)
            if replacing:
                keeps_stored = known.value == latest.value or replacing.has_missed(
                    row.observed_at, tx.now
                )
            else:
                keeps_stored = known.recency > latest.recency
            latest = known if keeps_stored else latest
        wanted.append({**dict(zip(key, values, strict=True)), "source": source, **latest._asdict()})
    difference = tx.reconcile(table, key, stored.values(), wanted)
    return difference.added + [
        new
        for old, new in difference.changed
        if old.value != new["value"] or itemgetter(*key)(new) in contested
    ]


def write_alias_claims(
    tx: Transaction,
    source: str,
    given: Iterable[tuple[Key, datetime]],
    *,
    only_new: bool = False,
) -> set[int]:
    """Write (name, alias) pairs. Returns the names that may now be another dataset."""
    difference = _write_seen(tx, alias_claims, ("name_id", "alias_id"), source, given, only_new)
    # Even a claim that is only seen again can overtake another, under any spelling of its path.
    return {row["name_id"] for row in difference.written}


def write_parents(tx: Transaction, source: str, given: Iterable[tuple[Key, datetime]]) -> set[int]:
    """Write (job, parent, is root) keys. Returns the jobs that may move to another flow."""
    difference = _write_seen(tx, job_parents, _PARENTHOOD, source, given)
    repeated = {new["name_id"] for _, new in difference.changed}
    query = select(job_parents.c.name_id, job_parents.c.parent_id).distinct()
    parents = grouped(
        tx.db.execute(query.where(among(job_parents.c.name_id, repeated))), lambda row: row[0]
    )
    with_several = {job for job, rows in parents.items() if len(rows) > 1}
    return with_several.union(row["name_id"] for row in difference.added)


def write_memberships(
    tx: Transaction, source: str, given: Iterable[tuple[Key, datetime]]
) -> set[int]:
    """Write the flows of defined jobs, which never move. Returns the jobs that are new."""
    difference = _write_seen(tx, job_parents, _PARENTHOOD, source, given, only_new=True)
    return {row["name_id"] for row in difference.added}


def write_drops(tx: Transaction, source: str, dropped: Iterable[tuple[int, datetime]]) -> set[int]:
    """Write the drops that no run made. Returns the names that have a new one."""
    key = ("name_id", "dropped_at", "run_row_id")
    keys = {(name_id, at, None) for name_id, at in dropped}
    wanted = [{**dict(zip(key, values, strict=True)), "source": source} for values in keys]
    stored, _ = _read_rows(tx, drops, key, source, keys)
    return {row["name_id"] for row in tx.reconcile(drops, key, stored.values(), wanted).added}


def _write_seen(
    tx: Transaction,
    table: Table,
    key: Sequence[str],
    source: str,
    given: Iterable[tuple[Key, datetime]],
    only_new: bool = False,
) -> Difference:
    """Write when each key was first and last seen.

    `only_new` is for a snapshot, which repeats every key at each read.
    """
    by_key = grouped(given, lambda pair: pair[0])
    stored, _ = _read_rows(tx, table, key, source, by_key)
    wanted = []
    for values, pairs in by_key.items():
        times = [at for _, at in pairs]
        if row := stored.get(values):
            times = [row.first_seen_at, row.last_seen_at, *(() if only_new else times)]
        seen = {"first_seen_at": min(times), "last_seen_at": max(times)}
        wanted.append({**dict(zip(key, values, strict=True)), "source": source, **seen})
    return tx.reconcile(table, key, stored.values(), wanted)


def _read_rows(
    tx: Transaction, table: Table, key: Sequence[str], source: str, keys: Collection[Key]
) -> tuple[dict[Key, Any], set[Key]]:
    """Read the source's rows with these keys, and which of the keys another source has too.

    Each key starts with a name's id.
    """
    query = select(table).where(among(table.c.name_id, {each[0] for each in keys}))
    rows = [(attrgetter(*key)(row), row) for row in tx.db.execute(query)] if keys else []
    stored = {values: row for values, row in rows if row.source == source and values in keys}
    return stored, {values for values, row in rows if row.source != source}


def write_properties(
    tx: Transaction,
    workspace: str,
    source: str,
    given: Sequence[PropertyDefinition],
    is_all: bool,
) -> None:
    """Write the properties that a source defines. One that a user has saved is left alone."""
    rows = tx.db.execute(select(definitions).filter_by(workspace=workspace)).all()
    from_source = {row.key: row for row in rows if row.source == source}
    fresh = {each.key: each for each in given}
    foreign = {row.key for row in rows} - from_source.keys()
    leaving = {key for key in from_source if key in fresh or is_all}
    taken = {
        row.details["name"].casefold()
        for row in rows
        if row.kind == PropertyDefinition.kind and not row.is_removed and row.key not in leaving
    }
    wanted = [{"key": key, "is_removed": True} for key in leaving - fresh.keys()]
    for key in sorted(fresh.keys() - foreign):
        defined = fresh[key]
        if defined.name.casefold() in taken:
            defined = replace(defined, name=f"{defined.name} ({key})")
        taken.add(defined.name.casefold())
        details = details_of(replace(defined, allowed_values=list(defined.allowed_values)))
        row_key = {"workspace": workspace, "key": key, "kind": defined.kind, "source": source}
        wanted.append(row_key | {"details": details, "is_removed": False})
    tx.reconcile(definitions, ["key"], [from_source[key] for key in leaving], wanted)
