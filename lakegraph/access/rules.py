"""Decides which quality rules and results a caller sees: those whose columns they all see."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.dropped import DroppedVisibility, VisibilityHistory
from lakegraph.access.lookup import Lookup
from lakegraph.access.spelt_names import spells_out
from lakegraph.access.tree import Tree
from lakegraph.access.values import Reading
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import Outcome, attempt, outcome_of, split_errors, unwrap
from lakegraph.model.naming import pick
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.store import Store
from lakegraph.store.tables import columns as stored_columns
from lakegraph.store.tables import dropped_columns, relations
from lakegraph.store.visibility_history import Level


class Need(NamedTuple):
    """A table or column that a rule refers to."""

    # None is the rule's own table.
    urn: str | None
    # A top-level column. None is the table alone.
    column: str | None


class Claim(NamedTuple):
    """What showing one rule or result would reveal."""

    needs: tuple[Need, ...]
    author: str | None
    # A name that another tool made up, which can spell out columns that it does not declare.
    text: str = ""


class RuleVisibility:
    def __init__(
        self,
        store: Store,
        tree: Tree,
        lookup: Lookup,
        dropped_objects: DroppedVisibility,
        history: VisibilityHistory,
    ) -> None:
        self._store = store
        self._tree = tree
        self._lookup = lookup
        self._dropped_objects = dropped_objects
        self._history = history

    async def shown(
        self, caller: Caller, claims: Mapping[Table, Collection[Claim]]
    ) -> dict[Table, Outcome[set[Claim]]]:
        found = await self.readings(caller, claims)
        return {table: attempt(set, each) for table, each in found.items()}

    async def readings(
        self, caller: Caller, claims: Mapping[Table, Collection[Claim]]
    ) -> dict[Table, Outcome[dict[Claim, Reading | None]]]:
        """Return the rules that the caller sees, each with what it reads, or None if that is gone.

        A rule on something that is gone is shown to its author, and to those who saw that while it
        existed. Another tool's check on an unlisted column is also shown if the table has no hidden
        column that it could mean.
        """
        needs = {
            t: {need for claim in group for need in claim.needs} for t, group in claims.items()
        }
        others = await self._lookup.by_urns(
            caller,
            {need.urn for group in needs.values() for need in group if need.urn},
            recheck=False,
        )
        tables = {table for table, group in needs.items() if group}
        tables.update(other for other in others.values() if isinstance(other, Table))
        columns = await self._tree.columns(caller, tables)

        def table_of(table: Table, need: Need) -> object:
            return unwrap(others[need.urn]) if need.urn else table

        def column_of(parent: object, need: Need) -> Column | None:
            if isinstance(parent, Table) and need.column:
                return pick(unwrap(columns[parent]), need.column)
            return None

        def is_seen(table: Table, need: Need) -> bool:
            parent = table_of(table, need)
            if not isinstance(parent, Table) or need.column is None:
                return parent is not None
            return column_of(parent, need) is not None

        def reading_of(table: Table, claim: Claim) -> Reading:
            reading: Reading = [(table, None)]
            for need in claim.needs:
                parent = table_of(table, need)
                if isinstance(parent, Table) and (column := column_of(parent, need)):
                    reading.append((parent, column.name))
            return reading

        unseen, failed = split_errors(
            {
                table: attempt(lambda t: {n for n in needs[t] if not is_seen(t, n)}, table)
                for table in claims
            }
        )
        urns = {need.urn or table.urn for table, group in unseen.items() for need in group}
        existing = await self._store.read(_read_existing, urns) if urns else set()

        async def shown_of(table: Table) -> dict[Claim, Reading | None]:
            parents = {need: table_of(table, need) for need in unseen[table]}
            reported = [claim for claim in claims[table] if claim.text]
            unmatched = unseen[table].intersection(n for claim in reported for n in claim.needs)
            hidden = {
                each: await self._tree.hidden_column_names(caller, [each])
                for each in {table, *map(parents.get, unmatched)}
                if reported and isinstance(each, Table)
            }
            harmless = {
                need
                for need in unmatched
                if isinstance(parent := parents[need], Table) and not hidden[parent]
            }
            gone = {
                need
                for need in unseen[table]
                if (need.urn or table.urn, need.column and need.column.lower()) not in existing
            }
            remembered = {
                need for need in gone if await self._saw_before(caller, need, parents[need])
            }

            def is_shown(claim: Claim) -> bool:
                allowed = gone if claim.author == caller.username else remembered
                allowed = allowed | harmless if claim.text else allowed
                is_named = spells_out(claim.text, hidden.get(table, ()))
                return not is_named and allowed.issuperset(unseen[table].intersection(claim.needs))

            return {
                claim: reading_of(table, claim) if unseen[table].isdisjoint(claim.needs) else None
                for claim in claims[table]
                if is_shown(claim)
            }

        return {**{table: await outcome_of(shown_of(table)) for table in unseen}, **failed}

    async def _saw_before(self, caller: Caller, need: Need, parent: object) -> bool:
        """Tell whether the caller saw this column before it, or its table, was dropped."""
        urn = parent.urn if isinstance(parent, Table) else need.urn
        former = await self._store.read(_read_former_columns, urn or "", need.column or "")
        if not isinstance(parent, Table):
            listed = await self._history.seen(caller, Level.COLUMNS) if former else ()
            return any(row.id in listed for row in former)
        hides_field = partial(self._dropped_objects.hides_field, caller, parent)
        names = {row.id: row.name for row in former if not hides_field(row.data_type)}
        return bool(await self._dropped_objects.columns(caller, parent, names))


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
