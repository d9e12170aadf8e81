"""Which of the columns that lineage names a caller sees, and how each is spelt for them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from lakegraph.access.tree import Tree
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, Table
from lakegraph.model.errors import BrokenTable, Outcome, attempt
from lakegraph.model.naming import pick
from lakegraph.model.paths import column_path
from lakegraph.platforms import KEEPS_COLUMN_CASE


class VisibleColumns:
    """Of one visible entity. A table has only those that its engine lists for the caller."""

    def __init__(self, entity: Entity, columns: Iterable[Column]) -> None:
        self._is_governed = isinstance(entity, Table)
        self._fold = str if entity.platform in KEEPS_COLUMN_CASE else str.lower
        self._alike = grouped(columns, lambda column: self._fold(column.name))

    def spell(self, parts: Sequence[str]) -> str | None:
        """As in `Column.path`. None if it is hidden, or its table has no such column."""
        if dotted := self._named(".".join(parts)):
            return dotted.path
        column, rest = self._named(parts[0]), parts[1:]
        if column is None:
            return None if self._is_governed else column_path(parts)
        while rest and (member := pick(column.fields, rest[0])):
            column, rest = member, rest[1:]
        return column_path([*column.parts, *rest])

    def spell_all(self, paths: Iterable[Sequence[str]]) -> list[str]:
        return sorted(set(filter(None, map(self.spell, paths))))

    def _named(self, name: str) -> Column | None:
        return pick(self._alike.get(self._fold(name), ()), name)


async def visible_columns(
    tree: Tree, caller: Caller, entities: Collection[Entity]
) -> Mapping[Entity, Outcome[VisibleColumns | None]]:
    """None for a table that its engine cannot open: which columns it hides is then unknown."""
    listed = await tree.columns(caller, [each for each in entities if isinstance(each, Dataset)])
    found: dict[Entity, Outcome[VisibleColumns | None]] = {}
    for entity in entities:
        columns = listed[entity] if isinstance(entity, Dataset) else []
        is_broken = isinstance(columns, BrokenTable)
        found[entity] = None if is_broken else attempt(partial(VisibleColumns, entity), columns)
    return found
