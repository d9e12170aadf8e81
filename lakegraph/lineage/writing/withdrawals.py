"""Removes the facts and annotations that a source's snapshot has stopped reporting."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.identity.definitions import DEFINED_KINDS
from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.name_facts import Key
from lakegraph.model.intervals import covers
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import alias_claims, annotations, edge_facts, name_facts, names
from lakegraph.store.transaction import Transaction

# Titles and columns stay, for graphs of the past.
_OF_ANY_NAME = (Fact.MODEL, Fact.SOME_COLUMNS, Fact.PART, Fact.UPSTREAMS)
# Run events report these too, and those are never withdrawn.
_OF_DEFINITIONS = (Fact.SQL, Fact.SQL_DIALECT, Fact.SCHEDULE, Fact.CODE)


def stored_parts(db: Connection, workspace: str, source: str) -> set[str]:
    """Read the parts of a source that have current facts, which its next snapshot may withdraw."""
    f, e, in_workspace = name_facts.c, edge_facts.c, names.c.workspace == workspace
    of_names = select(f.value).join(names).where(f.source == source, f.attribute == Fact.PART)
    of_edges = select(e.part, e.intervals).join(names, names.c.id == e.to_id)
    edges = db.execute(of_edges.where(in_workspace, e.source == source))
    current = (edge.part for edge in edges if covers(edge.intervals, None))
    return {*db.scalars(of_names.where(in_workspace)), *current}


class Withdrawal:
    """Withdraws what one snapshot covers and lacks."""

    def __init__(
        self, tx: Transaction, workspace: str, source: str, scope: ReadScope, touched: ChangedNames
    ) -> None:
        self._tx = tx
        self._source = source
        self._scope = scope
        self._touched = touched
        self._in_workspace = names.c.workspace == workspace
        self._is_covered = {
            row.name_id: scope.has_part(row.value) for row in self._facts([Fact.PART])
        }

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
        query = select(a.id, a.name_id, a.column_path, a.attribute, a.observed_at).join(names)
        rows = self._tx.db.execute(query.where(self._in_workspace, a.source == self._source))
        gone = [r.id for r in rows if self._is_gone(r[1:4], r.observed_at, reported)]
        self._tx.delete(annotations, gone)

    def _withdraw_facts(self, reported: Collection[Key]) -> None:
        gone = self._gone_facts([*_OF_ANY_NAME, *_OF_DEFINITIONS], reported)
        self._tx.delete(
            name_facts,
            [r.id for r in gone if r.attribute in _OF_ANY_NAME or r.kind in DEFINED_KINDS],
        )

    def _withdraw_claims(self, claimed: Collection[Key]) -> None:
        c = alias_claims.c
        covered = [id_ for id_, is_covered in self._is_covered.items() if is_covered]
        query = select(c.id, c.name_id, c.alias_id, c.source).where(among(c.name_id, covered))
        rows = self._tx.db.execute(query)
        gone = [row for row in rows if row.source == self._source and row[1:3] not in claimed]
        self._tx.delete(alias_claims, [row.id for row in gone])
        self._touched.datasets.update(id_ for row in gone for id_ in row[1:3])

    def _gone_facts(self, attributes: Collection[Fact], reported: Collection[Key]) -> list[Any]:
        rows = self._facts(attributes)
        return [
            row
            for row in rows
            if self._is_gone((row.name_id, row.attribute), row.observed_at, reported)
        ]

    def _is_gone(self, key: Key, reported_at: datetime, reported: Collection[Key]) -> bool:
        if key in reported or self._scope.has_missed(reported_at, self._tx.now):
            return False
        is_partless_covered = self._scope.is_everything and self._scope.is_error_free
        return self._is_covered.get(key[0], is_partless_covered)

    def _facts(self, attributes: Collection[Fact]) -> list[Any]:
        f = name_facts.c
        query = select(name_facts, names.c.kind).join(names).where(self._in_workspace)
        query = query.where(f.source == self._source, among(f.attribute, attributes))
        return list(self._tx.db.execute(query))
