"""Decides which quality rules and results a caller sees: those whose columns they all see."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.dropped import DroppedVisibility
from lakegraph.access.lookup import Lookup
from lakegraph.access.names_in_text import spells_out
from lakegraph.access.tree import Tree
from lakegraph.access.values import ColumnsRead
from lakegraph.access.visibility_cache import VisibilityHistory
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity, Table
from lakegraph.model.errors import Outcome, attempt, outcome_of, split_errors, unwrap
from lakegraph.model.naming import pick
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.store import Store
from lakegraph.store.tables import columns as stored_columns
from lakegraph.store.tables import dropped_columns, relations
from lakegraph.store.visibility_history import Level


class ColumnReference(NamedTuple):
    """A table or column that a rule refers to."""

    # None is the rule's own table.
    urn: str | None
    # A top-level column. None is the table alone.
    column: str | None


class RuleReferences(NamedTuple):
    """What showing one rule or result would reveal."""

    columns: tuple[ColumnReference, ...]
    author: str | None
    # A name that another tool made up, which can spell out columns that it does not declare.
    text: str = ""


class _Target(NamedTuple):
    """What a `ColumnReference` resolves to for one caller."""

    entity: Entity | None
    column: Column | None
    is_visible: bool


@dataclass(eq=False)
class RuleVisibility:
    """Checks the tables and columns that rules and results refer to."""

    _store: Store
    _tree: Tree
    _lookup: Lookup
    _dropped_objects: DroppedVisibility
    _history: VisibilityHistory

    async def visible(
        self, caller: Caller, rules: Mapping[Table, Collection[RuleReferences]]
    ) -> dict[Table, Outcome[set[RuleReferences]]]:
        found = await self.visible_with_columns(caller, rules)
        return {table: attempt(set, each) for table, each in found.items()}

    async def visible_with_columns(
        self, caller: Caller, rules: Mapping[Table, Collection[RuleReferences]]
    ) -> dict[Table, Outcome[dict[RuleReferences, ColumnsRead | None]]]:
        """Return the rules that the caller sees, each with what it reads, or None if that is gone.

        A rule on something that is gone is shown to its author, and to those who saw that while it
        existed. Another tool's check on an unlisted column is also shown if the table has no hidden
        column that it could mean.
        """
        references = {t: {ref for rule in rules[t] for ref in rule.columns} for t in rules}
        urns = {ref.urn for table in references for ref in references[table] if ref.urn}
        others = await self._lookup.by_urns(caller, urns, recheck=False)
        tables = {table for table in references if references[table]}
        tables.update(other for other in others.values() if isinstance(other, Table))
        columns = await self._tree.columns(caller, tables)

        def resolve(table: Table, ref: ColumnReference) -> _Target:
            entity = unwrap(others[ref.urn]) if ref.urn else table
            if not isinstance(entity, Table) or ref.column is None:
                return _Target(entity, None, is_visible=entity is not None)
            column = pick(unwrap(columns[entity]), ref.column) if ref.column else None
            return _Target(entity, column, is_visible=column is not None)

        def resolve_all(table: Table) -> dict[ColumnReference, _Target]:
            return {ref: resolve(table, ref) for ref in references[table]}

        targets, failed = split_errors({table: attempt(resolve_all, table) for table in rules})
        urns = {ref.urn or t.urn for t in targets for ref in _unseen(targets[t])}
        existing = await self._store.read(_read_existing, urns) if urns else set()
        return {
            table: await outcome_of(self._filter(caller, table, rules[table], found, existing))
            for table, found in targets.items()
        } | failed

    async def _filter(
        self,
        caller: Caller,
        table: Table,
        rules: Collection[RuleReferences],
        targets: Mapping[ColumnReference, _Target],
        existing: Collection[tuple[str, str | None]],
    ) -> dict[RuleReferences, ColumnsRead | None]:
        unseen = _unseen(targets)
        reported = [rule for rule in rules if rule.text]
        unmatched = unseen.keys() & {ref for rule in reported for ref in rule.columns}
        hidden: dict[object, set[str]] = {
            each: await self._tree.hidden_column_names(caller, [each])
            for each in {table, *map(unseen.get, unmatched)}
            if reported and isinstance(each, Table)
        }
        harmless = {n for n in unmatched if isinstance(unseen[n], Table) and not hidden[unseen[n]]}
        keys = {ref: (ref.urn or table.urn, ref.column and ref.column.lower()) for ref in unseen}
        gone = {ref for ref, key in keys.items() if key not in existing}
        remembered = {ref for ref in gone if await self._saw_before(caller, ref, unseen[ref])}
        visible: dict[RuleReferences, ColumnsRead | None] = {}
        for rule in rules:
            allowed = gone if rule.author == caller.username else remembered
            allowed = allowed | harmless if rule.text else allowed
            lacking = unseen.keys() & rule.columns
            if lacking <= allowed and not spells_out(rule.text, hidden.get(table, ())):
                columns = (targets[ref] for ref in rule.columns)
                reads = [(t, c.name) for t, c, _ in columns if isinstance(t, Table) and c]
                visible[rule] = None if lacking else [(table, None), *reads]
        return visible

    async def _saw_before(self, caller: Caller, ref: ColumnReference, parent: object) -> bool:
        """Tell whether the caller saw this column before it, or its table, was dropped."""
        urn = parent.urn if isinstance(parent, Table) else ref.urn
        former = await self._store.read(_read_former_columns, urn or "", ref.column or "")
        if not isinstance(parent, Table):
            listed = await self._history.seen(caller, Level.COLUMNS) if former else ()
            return any(row.id in listed for row in former)
        hides_field = partial(self._dropped_objects.hides_field, caller, parent)
        names = {row.id: row.name for row in former if not hides_field(row.data_type)}
        return bool(await self._dropped_objects.columns(caller, parent, names))


def _unseen(targets: Mapping[ColumnReference, _Target]) -> dict[ColumnReference, Entity | None]:
    return {ref: target.entity for ref, target in targets.items() if not target.is_visible}


def _read_existing(db: Connection, urns: Collection[str]) -> set[tuple[str, str | None]]:
    """Read the pairs of a table's URN and a column's name, with None for the table itself."""
    query = select(relations.c.urn, stored_columns.c.name).join(stored_columns)
    rows = db.execute(query.where(among(relations.c.urn, urns), IS_LISTED))
    return {(urn, column) for urn, name in rows for column in (name.lower(), None)}


def _read_former_columns(db: Connection, urn: str, name: str) -> list[Any]:
    """Read the columns of this name that the dataset lost, or that were removed with a table."""
    d, c = dropped_columns.c, stored_columns.c
    dropped = select(d.column_id.label("id"), d.name, d.data_type).where(d.urn == urn)
    with_table = select(c.id, c.name, c.data_type).join(relations).where(relations.c.urn == urn)
    rows = db.execute(dropped.union_all(with_table.where(~IS_LISTED)))
    return [row for row in rows if row.name.lower() == name.lower()]
