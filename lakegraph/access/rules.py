"""Which quality rules and results a caller is shown: those whose every column they see."""

import re
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.lookup import Lookup
from lakegraph.access.tree import Tree
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, apart, attempt, outcome_of, unwrap
from lakegraph.model.naming import pick
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.store import Store
from lakegraph.store.tables import columns as stored_columns
from lakegraph.store.tables import relations


class Need(NamedTuple):
    # None is the rule's own table.
    urn: str | None
    # A top-level column. None is the table alone.
    column: str | None


class Claim(NamedTuple):
    """What showing one rule or result would tell of."""

    needs: tuple[Need, ...]
    author: str | None
    # A name that another tool made up, which can spell out columns that it does not declare.
    text: str = ""


class RuleSight:
    def __init__(self, store: Store, tree: Tree, lookup: Lookup) -> None:
        self._store = store
        self._tree = tree
        self._lookup = lookup

    async def shown(
        self, caller: Caller, claims: Mapping[Table, Collection[Claim]]
    ) -> dict[Table, Outcome[set[Claim]]]:
        """A rule on a column that is gone may name what was hidden, so only its author and
        `platform_admin` see it: somebody has to be able to remove it. Another tool's check
        on a column that is not listed is shown where no column is hidden for it to mean.
        """
        needs = {t: {need for claim in some for need in claim.needs} for t, some in claims.items()}
        others = await self._lookup.by_urns(
            caller,
            {need.urn for some in needs.values() for need in some if need.urn},
            recheck=False,
        )
        tables = {table for table, some in needs.items() if some}
        tables.update(other for other in others.values() if isinstance(other, Table))
        columns = await self._tree.columns(caller, tables)

        def holder_of(table: Table, need: Need) -> object:
            return unwrap(others[need.urn]) if need.urn else table

        def is_seen(table: Table, need: Need) -> bool:
            holder = holder_of(table, need)
            if not isinstance(holder, Table) or need.column is None:
                return holder is not None
            return pick(unwrap(columns[holder]), need.column) is not None

        unseen, failed = apart(
            {
                table: attempt(lambda t: {n for n in needs[t] if not is_seen(t, n)}, table)
                for table in claims
            }
        )
        urns = {need.urn or table.urn for table, some in unseen.items() for need in some}
        existing = await self._store.read(_existing, urns) if urns else set()

        async def shown_of(table: Table) -> set[Claim]:
            reported = [claim for claim in claims[table] if claim.text]
            unmatched = unseen[table].intersection(n for claim in reported for n in claim.needs)
            holders = {need: holder_of(table, need) for need in unmatched}
            hidden = {
                each: await self._tree.hidden_column_names(caller, [each])
                for each in {table, *holders.values()}
                if reported and isinstance(each, Table)
            }
            harmless = {n for n, it in holders.items() if isinstance(it, Table) and not hidden[it]}
            return {
                claim
                for claim in claims[table]
                if not _spells_out(claim.text, hidden.get(table, ()))
                and all(
                    (claim.author == caller.username or caller.has(Role.PLATFORM_ADMIN))
                    and (need.urn or table.urn, need.column and need.column.lower()) not in existing
                    for need in unseen[table].intersection(claim.needs)
                    if not (claim.text and need in harmless)
                )
            }

        return {**{table: await outcome_of(shown_of(table)) for table in unseen}, **failed}


def _spells_out(text: str, names: Collection[str]) -> bool:
    """As whole words, however either marks them: `taxIdIsValid` spells out `tax_id`."""
    words = _words(text) if names else []
    joined, edges = "".join(words), {0, *accumulate(map(len, words))}

    def has(name: str) -> bool:
        if not (letters := "".join(_words(name))):
            return name in text
        return any(joined.startswith(letters, at) and at + len(letters) in edges for at in edges)

    return any(map(has, names))


def _words(text: str) -> list[str]:
    spaced = (
        f" {letter}" if letter.isupper() and (not before.isupper() or after.islower()) else letter
        for before, letter, after in zip(f" {text}", text, f"{text[1:]} ", strict=False)
    )
    return re.findall(r"[^\W_]+", "".join(spaced).casefold())


def _existing(db: Connection, urns: Collection[str]) -> set[tuple[str, str | None]]:
    """Each table with each of its columns, and with None."""
    query = select(relations.c.urn, stored_columns.c.name).join(stored_columns)
    rows = db.execute(query.where(among(relations.c.urn, urns), IS_LISTED))
    return {(urn, column) for urn, name in rows for column in (name.lower(), None)}
