"""Finds a column in a dataset by its path. A hidden column is None, exactly like a missing one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from lakegraph.access.external_columns import ExternalColumns
from lakegraph.access.former_names import FormerNames
from lakegraph.access.paths import Found, NamePath, PathFinder, pick_child
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, ExternalDataset
from lakegraph.model.errors import split_errors

K = TypeVar("K")


@dataclass(eq=False)
class ColumnLookup:
    _paths: PathFinder
    _external_columns: ExternalColumns
    _former_names: FormerNames

    async def find(
        self, caller: Caller, wanted: Mapping[K, tuple[Found, tuple[str, ...]]], recheck: bool
    ) -> dict[K, Found]:
        """Find columns by their present paths, or else by former ones."""
        found = await self._at(caller, wanted, recheck)
        renamed = {
            key: (dataset, present)
            for key, (dataset, path) in wanted.items()
            if found[key] is None and isinstance(dataset, Dataset)
            if (present := await self._former_names.present_path(caller, dataset, path))
        }
        return found | await self._at(caller, renamed, recheck) if renamed else found

    async def _at(
        self, caller: Caller, wanted: Mapping[K, tuple[Found, tuple[str, ...]]], recheck: bool
    ) -> dict[K, Found]:
        """Find columns, each given by its dataset and its path."""
        found = {key: dataset for key, (dataset, _) in wanted.items()}
        columns = {key: path for key, (_, path) in wanted.items()}
        # An external dataset is not in the tree, so the first step to its column is taken here.
        external = {key: each for key in columns if isinstance(each := found[key], ExternalDataset)}
        if external:
            listed = await self._external_columns.columns(caller, set(external.values()))
            for key, dataset in external.items():
                found[key] = pick_child(listed[dataset], dataset, columns[key][0])
                columns[key] = columns[key][1:]
        starts, _ = split_errors({key: found[key] for key in columns})
        paths: dict[K, NamePath] = {key: (at, columns[key]) for key, at in starts.items() if at}
        reached = await self._paths.find(caller, [*paths.values()], recheck=recheck)
        return found | dict(zip(paths, reached, strict=True))
