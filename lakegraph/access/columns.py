"""Checks the columns that lineage names, and spells the visible ones as `Column.path` does."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from lakegraph.access.access import Access
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity, ExternalDataset, Field, Table
from lakegraph.model.errors import BrokenTable, Outcome, attempt, unwrap
from lakegraph.model.naming import pick
from lakegraph.model.paths import column_path
from lakegraph.platforms import column_fold


class VisibleColumns:
    """The columns that a caller sees in one entity. A table has only those its engine lists."""

    def __init__(
        self,
        entity: Entity,
        columns: Sequence[Column | Field],
        withheld: Collection[str] = (),
        dropped: Collection[str] = (),
    ) -> None:
        """`withheld` has the folded names that only others may see in an external dataset.

        `dropped` has those that the caller knew in a table, and that it has lost.
        """
        self._dropped = dropped
        self._withheld = withheld
        self._is_governed = isinstance(entity, Table)
        self._fold = column_fold(entity.platform)
        self._columns = columns
        self._by_name = {column.name: column for column in columns}

    def spell(self, parts: Sequence[str]) -> str | None:
        """Return a column's `Column.path`, or None if it is hidden or its table lacks it."""
        if dotted := self._find(".".join(parts)):
            return column_path([dotted.name])
        column, rest = self._find(parts[0]), parts[1:]
        if column is None:
            is_hidden = self._is_governed or self._fold(parts[0]) in self._withheld
            return None if is_hidden else column_path(parts)
        spelt = [column.name]
        while rest and (column := pick(column.members, rest[0])):
            spelt, rest = [*spelt, column.name], rest[1:]
        return column_path((*spelt, *rest))

    def has_lost(self, parts: Sequence[str]) -> bool:
        return self._fold(parts[0]) in self._dropped

    def spell_all(self, paths: Iterable[Sequence[str]]) -> list[str]:
        return sorted(set(filter(None, map(self.spell, paths))))

    def _find(self, name: str) -> Column | Field | None:
        return self._by_name.get(name) or pick(self._by_folded_name.get(self._fold(name), ()), name)

    @cached_property
    def _by_folded_name(self) -> Mapping[str, Sequence[Column | Field]]:
        return grouped(self._columns, lambda column: self._fold(column.name))


async def visible_columns(
    access: Access, caller: Caller, named: Mapping[Entity, Iterable[Sequence[str]]]
) -> Mapping[Entity, Outcome[VisibleColumns | None]]:
    """Load what is needed to check these column paths of each entity.

    A table that its engine cannot open has None, since which columns it hides is then unknown.
    """
    listed: dict[Entity, Outcome[Sequence[Column | Field]]] = dict.fromkeys(named, ())
    tables = [each for each in named if isinstance(each, Table)]
    listed.update((await access.tree.columns(caller, tables)).items())
    if external := [each for each in named if isinstance(each, ExternalDataset)]:
        for dataset, fields in (await access.external_columns.fields(caller, external)).items():
            listed[dataset] = attempt(lambda it: [*it.reported, *it.named], fields)

    def unlisted(dataset: Entity) -> set[str]:
        columns, fold = listed[dataset], column_fold(dataset.platform)
        names = {column.name for column in columns} if isinstance(columns, list) else set()
        others = {path[0] for path in named[dataset]} - names
        return others and set(map(fold, others)) - set(map(fold, names))

    dropped: dict[Entity, set[str]] = {
        table: await access.former_names.dropped_among(caller, table, names)
        for table in tables
        if (names := unlisted(table))
    }
    to_check = [dataset for dataset in external if unlisted(dataset)]
    withheld: dict[Entity, Outcome[set[str]]] = {}
    if to_check:
        withheld.update((await access.external_columns.withheld(caller, to_check)).items())

    def visible(entity: Entity) -> VisibleColumns | None:
        try:
            return VisibleColumns(
                entity,
                unwrap(listed[entity]),
                unwrap(withheld.get(entity, set())),
                dropped.get(entity, ()),
            )
        except BrokenTable:
            return None

    return {entity: attempt(visible, entity) for entity in named}
