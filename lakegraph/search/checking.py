"""Settles what the index cannot: whether this caller sees a job, a column or a quality result."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pyroaring import FrozenBitMap

from lakegraph.access.access import Access
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, Table
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.paths import folded_path
from lakegraph.model.quality_runs import QualityStatus
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.quality.results import ResultService
from lakegraph.search.fields import Field, Said
from lakegraph.search.ranking import Doubt, Tier
from lakegraph.search.words import words_of
from lakegraph.store.annotations import NOTES, description_of
from lakegraph.store.store import Store


class Checker:
    def __init__(
        self,
        store: Store,
        access: Access,
        results: ResultService,
        caller: Caller,
        vocabulary: Vocabulary,
    ) -> None:
        self._store = store
        self._access = access
        self._results = results
        self._caller = caller
        self._vocabulary = vocabulary
        self._entities: dict[int, Entity | None] = {}

    async def entities(self, documents: Collection[int]) -> dict[int, Entity]:
        """Those that the caller sees."""
        if new := [each for each in documents if each not in self._entities]:
            found = await self._access.documents.entities(self._caller, new)
            self._entities |= {each: found.get(each) for each in new}
        return {each: entity for each in documents if (entity := self._entities[each])}

    async def settle(self, entities: Mapping[int, Entity], tiers: Iterable[Tier]) -> None:
        """Takes these documents out of each tier that they are not in for this caller."""
        held = {tier: [d for d in entities if d in tier.documents] for tier in tiers if tier.doubt}
        by_column = {d for tier, some in held.items() if tier.doubt is not True for d in some}
        columns = await self.columns({document: entities[document] for document in by_column})
        for tier, documents in held.items():
            if isinstance(doubt := tier.doubt, Doubt):
                found = {d: path for d in documents if (path := _matching(doubt, *columns[d]))}
                tier.columns |= found
                refuted = set(documents).difference(found)
            else:
                passing = await self._passing([entities[document] for document in documents])
                refuted = {document for document in documents if entities[document] not in passing}
            tier.documents -= FrozenBitMap(refuted)

    async def columns(self, entities: Mapping[int, Entity]) -> dict[int, tuple[list[Column], Said]]:
        """Nested ones too."""
        datasets = [entity for entity in entities.values() if isinstance(entity, Dataset)]
        listed = await self._access.tree.columns(self._caller, datasets)
        notes = await self._store.cached(NOTES, [entity.urn for entity in entities.values()])
        visible: dict[Entity, list[Column]] = {
            dataset: list(_flattened(unwrap(columns)))
            for dataset, columns in listed.items()
            if not isinstance(columns, BrokenTable)
        }
        return {
            document: (
                visible.get(entity, []),
                Said(notes[entity.urn], self._caller.workspace, self._vocabulary),
            )
            for document, entity in entities.items()
        }

    async def _passing(self, entities: Sequence[Entity]) -> set[Entity]:
        tables = [entity for entity in entities if isinstance(entity, Table)]
        summaries = await self._results.summaries(self._caller, tables) if tables else []
        return {
            table
            for table, summary in zip(tables, summaries, strict=True)
            if not isinstance(summary, BrokenTable)
            and unwrap(summary).status is QualityStatus.PASSED
        }


def _matching(doubt: Doubt, columns: Sequence[Column], said: Said) -> str | None:
    """The path of the first that matches. The shortest name is the most about the word."""
    for column in sorted(columns, key=lambda each: len(each.path)):
        for text in _texts(doubt.field, column, said):
            if text and doubt.closeness in map(doubt.sought.closeness, words_of(text)):
                return column.path
    return None


def _texts(field: Field, column: Column, said: Said) -> Iterable[str | None]:
    if field is Field.COLUMN:
        return [column.name]
    path = folded_path(column.parts)
    if field is Field.COLUMN_LABEL:
        return said.labels(path)
    return [description_of(column.comment, said.of(Attribute.DESCRIPTION, path))]


def _flattened(columns: Iterable[Column]) -> Iterator[Column]:
    for column in columns:
        yield column
        if column.members:
            yield from _flattened(column.fields)
