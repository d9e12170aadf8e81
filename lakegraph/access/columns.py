"""Which of the columns that lineage names a caller sees, and how each is spelt for them."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from lakegraph.access.access import Access
from lakegraph.access.tree import Tree
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, ExternalDataset, Table
from lakegraph.model.errors import BrokenTable, Outcome, attempt, unwrap
from lakegraph.model.naming import pick
from lakegraph.model.paths import column_path
from lakegraph.platforms import column_fold


class VisibleColumns:
    """Of one visible entity. A table has only those that its engine lists for the caller."""

    def __init__(
        self, entity: Entity, columns: Iterable[Column], withheld: Collection[str] = ()
    ) -> None:
        """`withheld` has the folded names that only others may see in an external dataset."""
        self._withheld = withheld
        self._is_governed = isinstance(entity, Table)
        self._fold = column_fold(entity.platform)
        self._alike = grouped(columns, lambda column: self._fold(column.name))

    def spell(self, parts: Sequence[str]) -> str | None:
        """As in `Column.path`. None if it is hidden, or its table has no such column."""
        if dotted := self._named(".".join(parts)):
            return dotted.path
        column, rest = self._named(parts[0]), parts[1:]
        if column is None:
            is_hidden = self._is_governed or self._fold(parts[0]) in self._withheld
            return None if is_hidden else column_path(parts)
        while rest and (member := pick(column.fields, rest[0])):
            column, rest = member, rest[1:]
        return column_path([*column.parts, *rest])

    def spell_all(self, paths: Iterable[Sequence[str]]) -> list[str]:
        return sorted(set(filter(None, map(self.spell, paths))))

    def _named(self, name: str) -> Column | None:
        return pick(self._alike.get(self._fold(name), ()), name)


async def visible_columns(
    access: Access | Tree, caller: Caller, named: Mapping[Entity, Iterable[Sequence[str]]]
) -> Mapping[Entity, Outcome[VisibleColumns | None]]:
    """Prepare to spell these paths of each entity.

    None for a table that its engine cannot open: which columns it hides is then unknown.
    """
    external = access.external if isinstance(access, Tree) else access.external_columns
    listed = await access.columns(caller, [each for each in named if isinstance(each, Dataset)])

    def has_unlisted(dataset: ExternalDataset) -> bool:
        columns, fold = listed[dataset], column_fold(dataset.platform)
        names = {fold(column.name) for column in columns} if isinstance(columns, list) else set()
        return not names.issuperset(fold(path[0]) for path in named[dataset])

    unsure = [each for each in named if isinstance(each, ExternalDataset) and has_unlisted(each)]
    withheld: dict[Entity, Outcome[set[str]]] = {}
    withheld.update((await external.withheld(caller, unsure)).items() if unsure else ())

    def visible(entity: Entity) -> VisibleColumns | None:
        try:
            columns = unwrap(listed[entity]) if isinstance(entity, Dataset) else []
            return VisibleColumns(entity, columns, unwrap(withheld.get(entity, set())))
        except BrokenTable:
            return None

    return {entity: attempt(visible, entity) for entity in named}
