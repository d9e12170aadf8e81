"""Primary and foreign keys: as an engine or a source declares them, and as a caller sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from lakegraph.model.entities import Column, Dataset

# A column's name or, for a nested field, the names that lead to it.
ColumnParts: TypeAlias = tuple[str, ...]


class DeclaredForeignKey(NamedTuple):
    columns: tuple[str, ...]
    # From an engine: a schema and a table in the same catalog. From a source: a reported name.
    table: tuple[str, str]
    # In the order of `columns`. A source may leave them out, to mean that table's primary key.
    referenced_columns: tuple[str, ...]


class DeclaredKeys(NamedTuple):
    """One table's keys, by name. Their own names are not kept, since those name columns."""

    primary: tuple[ColumnParts, ...] = ()
    foreign: tuple[DeclaredForeignKey, ...] = ()

    def to_json(self) -> dict[str, Any] | None:
        """Return what is stored, in the form that it is read back in. No keys are None."""
        foreign = [list(map(list, key)) for key in self.foreign]
        return {"primary": list(map(list, self.primary)), "foreign": foreign} if any(self) else None

    @classmethod
    def from_json(cls, stored: Any) -> "DeclaredKeys":
        if not stored:
            return cls()
        foreign = (DeclaredForeignKey._make(map(tuple, key)) for key in stored["foreign"])
        return cls(tuple(map(tuple, stored["primary"])), tuple(foreign))


class KeyOrigin(StrEnum):
    ENGINE = "ENGINE"
    SOURCE = "SOURCE"


@dataclass(frozen=True, slots=True)
class PrimaryKey:
    columns: Sequence[Column]
    origin: KeyOrigin


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: Sequence[Column]
    referenced_dataset: Dataset
    referenced_columns: Sequence[Column]
    origin: KeyOrigin
