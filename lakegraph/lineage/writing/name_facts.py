"""Writes a source's facts about names, and withdraws those that its snapshot no longer has.

Of two values, the later in event time wins.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import Connection, Select, Table, select

from lakegraph.identity.definitions import DEFINED_KINDS
from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.intervals import covers
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.store.annotations import details_of
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, ReportedValue, latest_of
from lakegraph.store.tables import (
    alias_claims,
    annotations,
    definitions,
    drops,
    edge_facts,
    job_parents,
    name_facts,
    names,
)
from lakegraph.store.transaction import Difference, Transaction

Key = tuple[Any, ...]
_PARENTHOOD = ("name_id", "parent_id", "is_root")
_DROP = ("name_id", "dropped_at", "is_final", "run_row_id")
# Titles and columns stay, for graphs of the past.
_OF_ANY_NAME = (Fact.MODEL, Fact.KEYS, Fact.META, Fact.SOME_COLUMNS, Fact.PART, Fact.UPSTREAMS)
# Run events report some of these too, and those are never withdrawn.
_OF_DEFINITIONS = (Fact.SQL, Fact.SQL_DIALECT, Fact.SCHEDULE, Fact.CODE, Fact.CALLS, Fact.CALLED_BY)
_WITHDRAWABLE = (
    select(name_facts, names.c.kind)
    .join(names)
    .where(among(name_facts.c.attribute, [Fact.IS_LISTED, *_OF_ANY_NAME, *_OF_DEFINITIONS]))
)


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
    candidates = grouped_pairs(given)
    stored, others = _read_rows(tx, table, key, source, candidates)
    contested = {attrgetter(*key)(row) for row in others if row.source != source}
    wanted = []
    for values, reported in candidates.items():
        latest = latest_of(reported)
        if row := stored.get(values):
            known = ReportedValue(row.value, row.observed_at)
            if replacing:
                is_missed = replacing.has_missed(row.observed_at, tx.now)
                keeps_stored = known.value == latest.value or is_missed
            else:
                keeps_stored = latest_of([latest, known]) is known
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
    difference, _ = _write_seen(tx, alias_claims, ("name_id", "alias_id"), source, given, only_new)
    # Even a claim that is only seen again can overtake another, under any spelling of its path.
    return {row["name_id"] for row in difference.written}


def write_parents(tx: Transaction, source: str, given: Iterable[tuple[Key, datetime]]) -> set[int]:
    """Write (job, parent, is root) keys. Returns the jobs that may move to another flow."""
    difference, stored = _write_seen(tx, job_parents, _PARENTHOOD, source, given)
    parents = Counter(job for job, _ in {(row.name_id, row.parent_id) for row in stored})
    with_several = {row.name_id for row, _ in difference.changed if parents[row.name_id] > 1}
    return with_several.union(row["name_id"] for row in difference.added)


def write_memberships(
    tx: Transaction, source: str, given: Iterable[tuple[Key, datetime]]
) -> set[int]:
    """Write the flows of defined jobs, which never move. Returns the jobs that are new."""
    difference, _ = _write_seen(tx, job_parents, _PARENTHOOD, source, given, only_new=True)
    return {row["name_id"] for row in difference.added}


def write_drops(
    tx: Transaction, source: str, dropped: Iterable[tuple[int, datetime, bool]]
) -> set[int]:
    """Write the drops that no run made, as (name, time, is final). Returns the names with news."""
    return write_once(tx, drops, _DROP, source, ((*drop, None) for drop in dropped)).values(
        "name_id"
    )


def write_once(
    tx: Transaction,
    table: Table,
    key: Sequence[str],
    source: str,
    given: Iterable[Key],
    **others: Any,
) -> Difference:
    """Add the rows that the source has not given before. The key begins with `name_id`."""
    keys = set(given)
    new = keys - _read_rows(tx, table, key, source, keys)[0].keys()
    rows = [{**dict(zip(key, values, strict=True)), "source": source, **others} for values in new]
    tx.insert(table, rows)
    return Difference(added=list(rows))


def _write_seen(
    tx: Transaction,
    table: Table,
    key: Sequence[str],
    source: str,
    given: Iterable[tuple[Key, datetime]],
    only_new: bool = False,
) -> tuple[Difference, Sequence[Any]]:
    """Write when each key was first and last seen. A snapshot repeats all, so sets `only_new`.

    Returns too all that was stored for those names.
    """
    by_key = grouped_pairs(given)
    stored, rows = _read_rows(tx, table, key, source, by_key)
    wanted = []
    for values, times in by_key.items():
        if row := stored.get(values):
            times = [row.first_seen_at, row.last_seen_at, *(() if only_new else times)]
        seen = {"first_seen_at": min(times), "last_seen_at": max(times)}
        wanted.append({**dict(zip(key, values, strict=True)), "source": source, **seen})
    return tx.reconcile(table, key, stored.values(), wanted), rows


def _read_rows(
    tx: Transaction, table: Table, key: Sequence[str], source: str, keys: Collection[Key]
) -> tuple[dict[Key, Any], Sequence[Any]]:
    """Read the source's rows with these keys, and all rows of the names that begin the keys."""
    name_ids, key_of = {each[0] for each in keys}, attrgetter(*key)
    rows = tx.db.execute(_of_names(table), {"keys": name_ids}).all() if keys else ()
    return {it: row for row in rows if row.source == source and (it := key_of(row)) in keys}, rows


@cache
def _of_names(table: Table) -> Select[Any]:
    return select(table).where(among(table.c.name_id))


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


def stored_parts(db: Connection, workspace: str, source: str) -> set[str]:
    """Read the parts of a source that have current facts, which its next snapshot may withdraw."""
    f, e, in_workspace = name_facts.c, edge_facts.c, names.c.workspace == workspace
    of_names = select(f.value).join(names).where(f.source == source, f.attribute == Fact.PART)
    of_edges = select(e.part, e.intervals).join(names, names.c.id == e.to_id)
    edges = db.execute(of_edges.where(in_workspace, e.source == source))
    current = (edge.part for edge in edges if covers(edge.intervals, None))
    return {*db.scalars(of_names.where(in_workspace)), *current}


def fact_subjects(db: Connection, workspace: str, source: str, scope: ReadScope) -> set[int]:
    """Read the names whose facts and annotations a snapshot with this scope may withdraw."""
    in_workspace = names.c.workspace == workspace
    query = _WITHDRAWABLE.where(in_workspace, name_facts.c.source == source)
    if not (scope.is_everything and scope.is_error_free):
        parts = db.execute(query.where(name_facts.c.attribute == Fact.PART))
        return {row.name_id for row in parts if scope.has_part(row.value)}
    # A name that is no longer listed has nothing more to lose by that fact.
    ids = {row.name_id for row in db.execute(query) if row.value is not False}
    annotated = select(annotations.c.name_id).join(names).distinct()
    return ids.union(db.scalars(annotated.where(in_workspace, annotations.c.source == source)))


class Withdrawal:
    """Withdraws what one snapshot covers and lacks, of some names."""

    def __init__(
        self,
        tx: Transaction,
        source: str,
        name_ids: Collection[int],
        scope: ReadScope,
        touched: ChangedNames,
    ) -> None:
        self._tx = tx
        self._source = source
        self._name_ids = name_ids
        self._scope = scope
        self._touched = touched
        f = name_facts.c
        query = _WITHDRAWABLE.where(among(f.name_id, name_ids), f.source == source)
        self._facts = tx.db.execute(query).all()
        parts = (row for row in self._facts if row.attribute == Fact.PART)
        self._is_covered = {row.name_id: scope.has_part(row.value) for row in parts}

    def withdraw_all_but(self, reported: Collection[Key], claimed: Collection[Key]) -> None:
        """Keep the facts and annotations in `reported`, and the aliases in `claimed`."""
        for row in (gone := self._gone_facts([Fact.IS_LISTED], reported)):
            if row.value:
                self._touched.add(row.kind, row.name_id)
        self._tx.update(name_facts, {row.id: {"value": False} for row in gone if row.value})
        # Several parts can report one name, and the one that failed may still report the rest.
        if self._scope.is_error_free:
            self._withdraw_annotations(reported)
            self._withdraw_facts(reported)
            self._withdraw_claims(claimed)

    def _withdraw_annotations(self, reported: Collection[Key]) -> None:
        a = annotations.c
        query = select(a.id, a.name_id, a.column_path, a.attribute, a.observed_at)
        query = query.where(among(a.name_id, self._name_ids), a.source == self._source)
        rows = self._tx.db.execute(query)
        gone = [r.id for r in rows if self._is_gone(r[1:4], r.observed_at, reported)]
        self._tx.delete(annotations, gone)

    def _withdraw_facts(self, reported: Collection[Key]) -> None:
        gone = self._gone_facts([*_OF_ANY_NAME, *_OF_DEFINITIONS], reported)
        ids = [row.id for row in gone if row.attribute in _OF_ANY_NAME or row.kind in DEFINED_KINDS]
        self._tx.delete(name_facts, ids)

    def _withdraw_claims(self, claimed: Collection[Key]) -> None:
        c = alias_claims.c
        covered = [id_ for id_, is_covered in self._is_covered.items() if is_covered]
        query = select(c.id, c.name_id, c.alias_id, c.source).where(among(c.name_id, covered))
        rows = self._tx.db.execute(query)
        gone = [row for row in rows if row.source == self._source and row[1:3] not in claimed]
        self._tx.delete(alias_claims, [row.id for row in gone])
        self._touched.datasets.update(id_ for row in gone for id_ in row[1:3])

    def _gone_facts(self, attributes: Collection[Fact], reported: Collection[Key]) -> list[Any]:
        rows = (row for row in self._facts if row.attribute in attributes)
        return [r for r in rows if self._is_gone((r.name_id, r.attribute), r.observed_at, reported)]

    def _is_gone(self, key: Key, reported_at: datetime, reported: Collection[Key]) -> bool:
        if key in reported or self._scope.has_missed(reported_at, self._tx.now):
            return False
        is_partless_covered = self._scope.is_everything and self._scope.is_error_free
        return self._is_covered.get(key[0], is_partless_covered)
