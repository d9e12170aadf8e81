"""What an export hands to the writer of a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.bulk_edits import EntityEdit
from lakegraph.model.entities import Entity
from lakegraph.model.vocabulary import Vocabulary


class ExportFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    YAML = "yaml"
    ODCS = "odcs"


class Reported(NamedTuple):
    """What an entity shows that came from its engine or a source."""

    description: str | None
    tags: Sequence[str]
    owners: Sequence[str]
    properties: Mapping[str, Sequence[str]]


class Exported(NamedTuple):
    entity: Entity
    # What people entered, as the edit that would enter it again.
    entered: EntityEdit
    # None unless everything is exported.
    reported: Reported | None


class Writer(ABC):
    """Writes one file in pieces. A row that has nothing is left out, unless it `has_all`."""

    def __init__(self, vocabulary: Vocabulary, has_all: bool) -> None:
        self._vocabulary = vocabulary
        self._has_all = has_all

    @abstractmethod
    def start(self) -> bytes: ...

    @abstractmethod
    def write(self, rows: Sequence[Exported]) -> bytes: ...

    def finish(self) -> Iterator[bytes]:
        return iter(())
