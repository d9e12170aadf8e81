"""Narrows a set of documents by a filter, and counts what each further choice would leave."""

from collections.abc import Iterable, Mapping, Sequence

from lakegraph.model.annotations import OwnerKind
from lakegraph.model.entities import Catalog, Entity, EntityKind, Schema
from lakegraph.model.errors import BadInput
from lakegraph.model.search import CurationGap, Facet, FacetField, FacetValue, SearchFilter
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition, Vocabulary
from lakegraph.search.facts import Facts
from lakegraph.search.filing import property_value
from lakegraph.store.documents import Flag, Key, Range
from lakegraph.store.postings import NOTHING, POSTING, POSTINGS, Documents, Postings, union
from lakegraph.store.store import Store


class Selection:
    def __init__(
        self,
        store: Store,
        workspace: str,
        facts: Facts,
        vocabulary: Vocabulary,
        confirmed_since: int,
    ) -> None:
        self._store = store
        self._workspace = workspace
        self._facts = facts
        self._vocabulary = vocabulary
        self._confirmed_since = confirmed_since

    async def narrowed(
        self, documents: Documents, wanted: SearchFilter, within: Entity | None
    ) -> Documents:
        for field, values in self._choices(wanted).items():
            if values:
                options = await self._options(field, documents)
                documents &= union(options.get(value, NOTHING) for value in values)
        for index, (name, value) in enumerate(wanted.properties):
            at = ("filter", "properties", index)
            defined = self._vocabulary.named(PropertyDefinition, name, [*at, "name"])
            filed = property_value(defined.key, defined.spell(value, [*at, "value"]))
            documents &= await self.filed_under(Key.PROPERTY, filed)
        if wanted.within:
            documents &= await self._inside(within)
        return documents

    async def facet(self, field: FacetField, documents: Documents, most: int) -> Facet:
        options = await self._options(field, documents)
        counts = {
            value: some.intersection_cardinality(documents) for value, some in options.items()
        }
        values = sorted(filter(counts.get, counts), key=lambda value: (-counts[value], value))
        return Facet(field, [FacetValue(v, counts[v]) for v in values[:most]], len(values) > most)

    async def filed_under(self, key: Key, value: object) -> Documents:
        asked = (self._workspace, key, str(value))
        return (await self._store.cached(POSTING, [asked]))[asked]

    async def all_under(self, key: Key) -> Postings:
        asked = (self._workspace, key)
        return (await self._store.cached(POSTINGS, [asked]))[asked]

    def _choices(self, wanted: SearchFilter) -> Mapping[FacetField, Iterable[str] | None]:
        if wanted.kinds and set(wanted.kinds) == {EntityKind.COLUMN}:
            message = "A column that matches is a hit on its table. Ask for DATASET."
            raise BadInput(message, ["filter", "kinds"])
        return {
            FacetField.KIND: wanted.kinds,
            FacetField.PLATFORM: wanted.platforms,
            FacetField.TAG: wanted.tags,
            FacetField.OWNER: wanted.owners and _of_any_kind(wanted.owners),
            FacetField.TERM: wanted.terms and self._names(GlossaryTerm, wanted.terms, "terms"),
            FacetField.DOMAIN: wanted.domains and self._names(Domain, wanted.domains, "domains"),
            FacetField.CERTIFIED: _answer(wanted.certified),
            FacetField.DEPRECATED: _answer(wanted.deprecated),
            FacetField.GAP: wanted.gaps,
        }

    def _names(
        self, type_: type[GlossaryTerm | Domain], names: Sequence[str], at: str
    ) -> list[str]:
        named = self._vocabulary.named
        return [named(type_, name, ["filter", at, index]).name for index, name in enumerate(names)]

    async def _options(self, field: FacetField, among: Documents) -> Postings:
        """By each value, as a filter spells it."""
        facts, defined = self._facts, self._vocabulary.definitions
        match field:
            case FacetField.KIND | FacetField.PLATFORM:
                return facts.filed[Key[field]]
            case FacetField.OWNER:
                return facts.owners
            case FacetField.TAG:
                return await self.all_under(Key.TAG)
            case FacetField.TERM | FacetField.DOMAIN:
                is_term = field is FacetField.TERM
                by_key = await self.all_under(Key.TERM) if is_term else facts.domains
                return {defined[key].name: some for key, some in by_key.items() if key in defined}
            case FacetField.CERTIFIED | FacetField.DEPRECATED:
                flagged = facts.flagged(Flag[field])
                return {"true": flagged, "false": among - flagged}
        return {gap: facts.with_gap(gap, among, self._confirmed_since) for gap in CurationGap}

    async def _inside(self, holder: Entity | None) -> Documents:
        match holder:
            case None:
                return NOTHING
            case Catalog():
                return await self.filed_under(Key.WITHIN, Range.CATALOGS + holder.row_id)
            case Schema():
                return await self.filed_under(Key.WITHIN, Range.SCHEMAS + holder.row_id)
        raise BadInput("`within` must name a catalog or a schema.", ["filter", "within"])


def _of_any_kind(owners: Sequence[str]) -> list[str]:
    return [*owners, *(f"{kind}:{name}" for name in owners for kind in OwnerKind)]


def _answer(wanted: bool | None) -> list[str] | None:
    return None if wanted is None else [str(wanted).lower()]
