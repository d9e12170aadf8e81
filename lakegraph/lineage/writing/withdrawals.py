"""Takes back what a snapshot source said about names, and no longer says."""

from collections.abc import Collection

from sqlalchemy import select

from lakegraph.lineage.writing.direct_edges import Scope
from lakegraph.lineage.writing.statements import Key
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import annotations, name_facts, names
from lakegraph.store.transaction import Transaction


def withdraw_unsaid(
    tx: Transaction, workspace: str, source: str, still_said: Collection[Key], scope: Scope
) -> set[int]:
    """Answers the assets that are gone. They keep their titles, for graphs of the past."""
    a, f = annotations.c, name_facts.c
    in_workspace = names.c.workspace == workspace
    of_source = select(name_facts).join(names).where(in_workspace, f.source == source)
    parts = tx.db.execute(of_source.where(f.attribute == Fact.PART))
    covered = {row.name_id for row in parts if scope.has_part(row.value)}

    def is_unsaid(key: Key) -> bool:
        return (scope.is_everything or key[0] in covered) and key not in still_said

    notes = select(a.id, a.name_id, a.column_path, a.attribute).join(names)
    unsaid_notes = {
        row.id: row.name_id
        for row in tx.db.execute(notes.where(in_workspace, a.source == source))
        if is_unsaid(tuple(row[1:]))
    }
    withdrawable = among(f.attribute, [Fact.MODEL, Fact.SOME_COLUMNS, Fact.ASSET, Fact.PART])
    facts = tx.db.execute(of_source.where(withdrawable))
    unsaid = [row for row in facts if is_unsaid((row.name_id, row.attribute))]
    assets = [r for r in unsaid if r.attribute == Fact.ASSET and not r.value.get("is_removed")]
    others = [row.id for row in unsaid if row.attribute != Fact.ASSET]

    tx.delete(annotations, unsaid_notes)
    tx.delete(name_facts, others)
    tx.update(name_facts, {row.id: {"value": row.value | {"is_removed": True}} for row in assets})
    tx.reindex(row.name_id for row in unsaid if row.attribute == Fact.SOME_COLUMNS)
    tx.touch_notes(unsaid_notes.values())
    return {row.name_id for row in assets}
