"""Reads and edits what data contracts promise of tables and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lakegraph.access.access import Access
from lakegraph.annotations.service import AnnotationReader
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome
from lakegraph.store.annotation_rows import Annotation
from lakegraph.store.store import Store


def promises_in(stored: Sequence[Annotation]) -> dict[str, ContractPromise]:
    """Return the promises by their contracts' ids, in order. A withdrawn one is stored as null."""
    merged = {id_: value for each in stored for id_, value in each.value.items()}
    return {
        id_: ContractPromise(id_, value["name"], value["version"], value["dataType"])
        for id_, value in sorted(merged.items())
        if value
    }


@dataclass
class SetPromises:
    """The edit that records contracts' promises, or withdraws them with None."""

    attribute = Attribute.CONTRACTS
    wanted: Mapping[str, ContractPromise | None]

    def check(self, writer: AnnotationWriter) -> None:
        """Nothing that is stored can conflict with it."""

    def save(self, writer: AnnotationWriter) -> None:
        before = promises_in(writer.stored)
        after = {id_: each for id_, each in {**before, **self.wanted}.items() if each}
        if after != before:
            writer.merge(_as_stored(self.wanted))
            writer.log(_as_stored(before), _as_stored(after))


def _as_stored(promises: Mapping[str, ContractPromise | None]) -> dict[str, Any]:
    return {
        id_: each and {"name": each.name, "version": each.version, "dataType": each.data_type}
        for id_, each in promises.items()
    }


class ContractService:
    def __init__(self, store: Store, access: Access) -> None:
        self._reader = AnnotationReader(store, access)

    async def promises(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[ContractPromise]]]:
        return await self._reader.read(
            caller, entities, Attribute.CONTRACTS, lambda _, stored: [*promises_in(stored).values()]
        )
