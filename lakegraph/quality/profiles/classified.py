"""Decides which columns a profile gives only counts for."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakegraph.catalog.previews import MaskedPaths, is_masked
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Table


@dataclass(eq=False)
class ClassifiedColumns:
    """Finds the columns that have a governed tag, or take their values from one that has."""

    _masks: MaskedPaths
    # False if the operator has turned previews off. No profile then shows any value.
    _shows_values: bool

    async def among(self, caller: Caller, table: Table, columns: Sequence[Column]) -> set[Column]:
        if not self._shows_values:
            return set(columns)
        masked = await self._masks(caller, table)
        return {column for column in columns if is_masked(masked, column)}
