"""Which quality rules a caller is shown: those whose every column they see."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select

from lakegraph.access.lookup import Lookup
from lakegraph.access.tree import Tree
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, apart, attempt, unwrap
from lakegraph.model.naming import pick
from lakegraph.model.paths import split_name
from lakegraph.model.quality import QualityRule, ReferencesRule, columns_of
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.store import Store
from lakegraph.store.tables import columns as stored_columns
from lakegraph.store.tables import relations


class RuleSight:
    def __init__(self, store: Store, tree: Tree, lookup: Lookup) -> None:
        self._store = store
        self._tree = tree
        self._lookup = lookup

    async def shown(
        self, caller: Caller, rules: Mapping[Table, Sequence[tuple[QualityRule, str]]]
    ) -> dict[Table, Outcome[list[QualityRule]]]:
        """Each rule comes with its author.

        A rule on a column that is gone may name what was hidden, so only its author and
        `platform_admin` see it: somebody has to be able to remove it.
        """
        references = [
            r for some in rules.values() for r, _ in some if isinstance(r, ReferencesRule)
        ]
        targets = await self._lookup.by_urns(
            caller, {r.to.urn or "" for r in references}, recheck=False
        )
        tables = {
            table for table, some in rules.items() if any(columns_of(rule) for rule, _ in some)
        }
        tables.update(target for target in targets.values() if isinstance(target, Table))
        columns = await self._tree.columns(caller, tables)

        def unseen(table: Table, rule: QualityRule) -> list[tuple[str, str]]:
            """The URN of the table, and the name, of each column that the caller is not shown."""
            named: list[tuple[str, object, str]] = [
                (table.urn, table, path) for path in columns_of(rule)
            ]
            if isinstance(rule, ReferencesRule):
                urn = rule.to.urn or ""
                named.append((urn, unwrap(targets[urn]), rule.to_column))
            return [
                (urn, name)
                for urn, holder, path in named
                for name in split_name(path)[:1]
                if not isinstance(holder, Table) or not pick(unwrap(columns[holder]), name)
            ]

        lacking = {
            table: attempt(lambda t: [unseen(t, rule) for rule, _ in rules[t]], table)
            for table in rules
        }
        seen, failed = apart(lacking)
        urns = {urn for each in seen.values() for missing in each for urn, _ in missing}
        existing = await self._store.read(_column_names, urns) if urns else set()

        def is_shown(author: str, missing: list[tuple[str, str]]) -> bool:
            may_tidy = author == caller.username or caller.has(Role.PLATFORM_ADMIN)
            return all(may_tidy and (urn, name.lower()) not in existing for urn, name in missing)

        shown = {
            table: [
                rule
                for (rule, author), missing in zip(rules[table], each, strict=True)
                if is_shown(author, missing)
            ]
            for table, each in seen.items()
        }
        return {**shown, **failed}


def _column_names(db: Connection, urns: Collection[str]) -> set[tuple[str, str]]:
    query = select(relations.c.urn, stored_columns.c.name).join(stored_columns)
    return {
        (urn, name.lower())
        for urn, name in db.execute(query.where(among(relations.c.urn, urns), IS_LISTED))
    }
