"""Takes back what a snapshot source said about names, and no longer says."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.identity.definitions import DEFINED_KINDS
from lakegraph.identity.entity_resolver import Touched
from lakegraph.lineage.writing.direct_edges import Scope
from lakegraph.lineage.writing.statements import Key
from lakegraph.model.intervals import covers
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import alias_claims, annotations, edge_facts, name_facts, names
from lakegraph.store.transaction import Transaction

# Titles and columns stay, for graphs of the past.
_OF_ANY = (Fact.MODEL, Fact.SOME_COLUMNS, Fact.PART, Fact.UPSTREAMS)
# Run events say these too, and nothing takes those back.
_OF_DEFINITIONS = (Fact.SQL, Fact.SQL_DIALECT, Fact.SCHEDULE, Fact.CODE)


def stored_parts(db: Connection, workspace: str, source: str) -> set[str]:
    """The parts of a source that still say something, which its next snapshot could take back."""
    f, e, in_workspace = name_facts.c, edge_facts.c, names.c.workspace == workspace
    of_names = select(f.value).join(names).where(f.source == source, f.attribute == Fact.PART)
    of_edges = select(e.part, e.intervals).join(names, names.c.id == e.to_id)
    edges = db.execute(of_edges.where(in_workspace, e.source == source))
    current = (edge.part for edge in edges if covers(edge.intervals, None))
    return {*db.scalars(of_names.where(in_workspace)), *current}


class Withdrawal:
    def __init__(
        self, tx: Transaction, workspace: str, source: str, scope: Scope, touched: Touched
    ) -> None:
        self._tx = tx
        self._source = source
        self._scope = scope
        self._touched = touched
        self._in_workspace = names.c.workspace == workspace
        self._is_covered = {
            row.name_id: scope.has_part(row.value) for row in self._facts([Fact.PART])
        }

    def of_all_but(self, said: Collection[Key], claimed: Collection[Key]) -> None:
        """`said` has the keys of facts and notes, and `claimed` those of aliases."""
        for row in (gone := self._unsaid_facts([Fact.IS_LISTED], said)):
            if row.value:
                self._touched.add(row.kind, row.name_id)
        self._tx.update(name_facts, {row.id: {"value": False} for row in gone if row.value})
        # Several parts can speak of one name, and the one that failed may still say the rest.
        if self._scope.is_sound:
            self._withdraw_notes(said)
            self._withdraw_facts(said)
            self._withdraw_claims(claimed)

    def _withdraw_notes(self, said: Collection[Key]) -> None:
        a = annotations.c
        query = select(a.id, a.name_id, a.column_path, a.attribute, a.observed_at).join(names)
        rows = self._tx.db.execute(query.where(self._in_workspace, a.source == self._source))
        unsaid = [r.id for r in rows if self._is_unsaid(r[1:4], r.observed_at, said)]
        self._tx.delete(annotations, unsaid)

    def _withdraw_facts(self, said: Collection[Key]) -> None:
        unsaid = self._unsaid_facts([*_OF_ANY, *_OF_DEFINITIONS], said)
        self._tx.delete(
            name_facts, [r.id for r in unsaid if r.attribute in _OF_ANY or r.kind in DEFINED_KINDS]
        )

    def _withdraw_claims(self, claimed: Collection[Key]) -> None:
        c = alias_claims.c
        covered = [id_ for id_, is_covered in self._is_covered.items() if is_covered]
        query = select(c.id, c.name_id, c.alias_id, c.source).where(among(c.name_id, covered))
        rows = self._tx.db.execute(query)
        unsaid = [row for row in rows if row.source == self._source and row[1:3] not in claimed]
        self._tx.delete(alias_claims, [row.id for row in unsaid])
        self._touched.datasets.update(id_ for row in unsaid for id_ in row[1:3])

    def _unsaid_facts(self, attributes: Collection[Fact], said: Collection[Key]) -> list[Any]:
        rows = self._facts(attributes)
        return [
            row
            for row in rows
            if self._is_unsaid((row.name_id, row.attribute), row.observed_at, said)
        ]

    def _is_unsaid(self, key: Key, said_at: datetime, said: Collection[Key]) -> bool:
        if key in said or self._scope.has_missed(said_at, self._tx.now):
            return False
        is_partless_covered = self._scope.is_everything and self._scope.is_sound
        return self._is_covered.get(key[0], is_partless_covered)

    def _facts(self, attributes: Collection[Fact]) -> list[Any]:
        f = name_facts.c
        query = select(name_facts, names.c.kind).join(names).where(self._in_workspace)
        query = query.where(f.source == self._source, among(f.attribute, attributes))
        return list(self._tx.db.execute(query))
