"""Applies a search's filter, and counts its facets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyroaring import FrozenBitMap

from lakegraph.model.annotations import OwnerKind
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Catalog, Column, EntityKind, Schema, Table
from lakegraph.model.errors import BadInput
from lakegraph.model.search import CurationGap, Facet, FacetField, FacetValue, SearchFilter
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition, S, Vocabulary
from lakegraph.search.checker import Checker, CountedMatches, first_confirmed
from lakegraph.search.facts import IndexFacts
from lakegraph.search.fields import ColumnMatch
from lakegraph.search.ranking import Factor, Tier
from lakegraph.search.terms import property_value
from lakegraph.store.people import People
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, Flag, Key, Postings, Range, union
from lakegraph.store.search_parts import part_of
from lakegraph.store.search_view import IndexView

# The fields that a dataset also has through its columns, each with its two index keys.
_LABELS = {FacetField.TAG: (Key.TAG, Key.COLUMN_TAG), FacetField.TERM: (Key.TERM, Key.COLUMN_TERM)}
_COLUMNS_IN_A_REASON = 5


class ColumnLabel(NamedTuple):
    """One tag or term of a filter, with the documents that have it on some column."""

    # Such as `tag PII`.
    phrase: str
    match: ColumnMatch
    documents: Documents

    def reason_for(self, columns: Sequence[Column]) -> str:
        paths = ", ".join(column.path for column in columns[:_COLUMNS_IN_A_REASON])
        if (more := len(columns) - _COLUMNS_IN_A_REASON) > 0:
            paths += f" and {more:,} more"
        subject = f"Its columns {paths} have" if columns[1:] else f"Its column {paths} has"
        return f"{subject} the {self.phrase}."


@dataclass(eq=False)
class Filters:
    """Narrows sets of documents by the fields of a `SearchFilter`, for one search."""

    _index: IndexView
    _facts: IndexFacts
    _vocabulary: Vocabulary
    _people: People
    _confirmed_since: int
    _checker: Checker

    async def apply(
        self, documents: Documents, wanted: SearchFilter, within: Catalog | Schema | Table | None
    ) -> Documents:
        """Apply all of the filter but its tags, terms and quality, which are factors."""
        for field, values in self._choices(wanted).items():
            if values:
                options = self._options(field, documents)
                documents &= union(options.get(value, NO_DOCUMENTS) for value in values)
        for index, (name, value) in enumerate(wanted.properties):
            at = ("filter", "properties", index)
            defined = self._vocabulary.named(PropertyDefinition, name, [*at, "name"])
            term = property_value(defined.key, defined.spell(value, [*at, "value"]))
            documents &= await self.documents_with(Key.PROPERTY, term)
        if wanted.within:
            documents &= await self._inside(within)
        return documents

    def label_factors(self, wanted: SearchFilter) -> tuple[list[Factor], list[ColumnLabel]]:
        """Make a required factor of the filter's tags, and one of its terms.

        A document has a tag or term itself, or on a column that the caller sees.
        """
        terms = self._defined(GlossaryTerm, wanted.terms or (), "terms", wanted)
        phrases = {
            FacetField.TAG: {tag: f"tag {tag}" for tag in self.spellings(wanted.tags or ())},
            FacetField.TERM: {term.key: f"glossary term {term.name}" for term in terms},
        }
        factors, labels = [], []
        for field, values in phrases.items():
            if not values:
                continue
            key, column_key = _LABELS[field]
            direct, on_columns = self._index.postings(key), self._index.column_postings(column_key)
            found = {value: on_columns[value] for value in values if value in on_columns}
            column_labels = [
                ColumnLabel(values[v], ColumnMatch(column_key, frozenset([v])), each.documents)
                for v, each in found.items()
            ]
            any_of = ColumnMatch(column_key, frozenset(values), list(found.values()))
            tiers = [
                Tier(0, union(direct.get(value, NO_DOCUMENTS) for value in values)),
                Tier(0, union(label.documents for label in column_labels), column=any_of),
            ]
            factors.append(Factor(self._checker.split_by_check(tiers), is_required=True))
            labels += column_labels
        return factors, labels

    def spellings(self, tags: Iterable[str]) -> list[str]:
        """Return these tags, and every other spelling of them that the index has."""
        if not (tags := list(tags)):
            return []
        index, parts = self._index, [Key.TAG.term(""), Key.COLUMN_TAG.term("")]

        def read() -> Mapping[str, Sequence[str]]:
            indexed = {*index.postings(Key.TAG), *index.column_postings(Key.COLUMN_TAG)}
            return grouped(sorted(indexed), str.casefold)

        known = index.derived("tag spellings", parts, read, lambda found: 300 * (1 + len(found)))
        return [each for tag in tags for each in known.get(tag.strip().casefold(), [tag])]

    def quality_factors(self, wanted: SearchFilter) -> list[Factor]:
        """Make a required factor of the filter's quality statuses, if it has any."""
        if not wanted.quality:
            return []
        checked = self._facts.flagged(Flag.CHECKED)
        tier = Tier(0, checked, needs_check=True, statuses=frozenset(wanted.quality))
        return [Factor([tier], is_required=True)]

    async def facet(
        self, field: FacetField, counted: CountedMatches, limit: int, max_checked: int
    ) -> Facet:
        documents, is_exact = counted
        if field in _LABELS:
            options, is_complete = await self._labels(field, documents, max_checked)
            is_exact &= is_complete
        elif field is FacetField.QUALITY:
            options, is_complete = await self._qualities(documents, max_checked)
            is_exact &= is_complete
        else:
            options = self._options(field, documents)
        counts = {value: ids.intersection_cardinality(documents) for value, ids in options.items()}
        values = sorted(filter(counts.get, counts), key=lambda value: (-counts[value], value))
        shown = [FacetValue(value, counts[value]) for value in values[:limit]]
        return Facet(field, shown, len(values) > limit, is_exact)

    async def documents_with(self, key: Key, value: object) -> Documents:
        await self._index.load([part_of(term := key.term(value))])
        return self._index.documents_with(term)

    def _choices(self, wanted: SearchFilter) -> Mapping[FacetField, Iterable[str] | None]:
        if wanted.kinds and set(wanted.kinds) == {EntityKind.COLUMN}:
            message = "A column that matches is a hit on its table. Ask for DATASET."
            raise BadInput(message, ["filter", "kinds"])
        return {
            FacetField.KIND: wanted.kinds,
            FacetField.PLATFORM: wanted.platforms,
            FacetField.OWNER: wanted.owners and _of_any_kind(wanted.owners),
            FacetField.DOMAIN: wanted.domains
            and [d.name for d in self._defined(Domain, wanted.domains, "domains", wanted)],
            FacetField.CERTIFIED: _boolean_choice(wanted.certified),
            FacetField.DEPRECATED: _boolean_choice(wanted.deprecated),
            FacetField.GAP: wanted.gaps,
        }

    def _defined(
        self, type_: type[S], names: Sequence[str], at: str, wanted: SearchFilter
    ) -> list[S]:
        named, levels_from = self._vocabulary.named, self._vocabulary.levels_from
        given = {named(type_, name, ["filter", at, i]): None for i, name in enumerate(names)}
        if not wanted.include_nested:
            return list(given)
        return [each for top in given for level in levels_from(top) for each in level]

    async def _labels(
        self, field: FacetField, among: Documents, max_checked: int
    ) -> tuple[Postings, bool]:
        """Find the documents of each tag or term, and whether all their columns were counted."""
        key, column_key = _LABELS[field]
        on_columns, found = self._index.column_postings(column_key), list[Postings]()
        postings = {value: each.documents for value, each in on_columns.items()}
        certain, unsure = self._checker.decided_labels(on_columns)

        async def confirm(batch: Documents) -> Documents:
            found.append(await self._checker.on_visible_columns(column_key, postings, batch))
            return union(found[-1].values())

        counted = await first_confirmed(unsure & among, confirm, max_checked)
        options = dict(self._index.postings(key))
        for value in postings:
            checked = union(batch[value] for batch in found) & counted.documents
            options[value] = union([options.get(value, NO_DOCUMENTS), certain[value], checked])
        merged = self._by_name(options) if key is Key.TERM else _in_any_case(options, among)
        return merged, counted.is_exact

    async def _qualities(self, among: Documents, max_checked: int) -> tuple[Postings, bool]:
        """Find the documents of each quality status, and whether all of them were counted."""

        async def with_results(batch: Documents) -> Documents:
            return union((await self._checker.by_quality(batch)).values())

        checked = among & self._facts.flagged(Flag.CHECKED)
        counted = await first_confirmed(checked, with_results, max_checked)
        return await self._checker.by_quality(counted.documents), counted.is_exact

    def _by_name(self, by_key: Postings) -> Postings:
        defined = self._vocabulary.definitions
        return {defined[key].name: ids for key, ids in by_key.items() if key in defined}

    def _options(self, field: FacetField, among: Documents) -> Postings:
        """Return a field's postings, by each value as a filter spells it."""
        facts = self._facts
        match field:
            case FacetField.KIND | FacetField.PLATFORM:
                return facts.postings[Key[field]]
            case FacetField.OWNER:
                return facts.owners
            case FacetField.DOMAIN:
                return self._by_name(facts.domains)
            case FacetField.CERTIFIED | FacetField.DEPRECATED:
                flagged = facts.flagged(Flag[field])
                return {"true": flagged, "false": among - flagged}
        return {
            gap: facts.with_gap(gap, among, self._confirmed_since, self._people)
            for gap in CurationGap
        }

    async def _inside(self, container: Catalog | Schema | Table | None) -> Documents:
        match container:
            case None:
                return NO_DOCUMENTS
            case Catalog():
                return await self.documents_with(Key.WITHIN, Range.CATALOGS + container.row_id)
            case Schema():
                return await self.documents_with(Key.WITHIN, Range.SCHEMAS + container.row_id)
            case Table():
                return FrozenBitMap([container.row_id])


def _in_any_case(tags: Postings, among: Documents) -> Postings:
    """Join the spellings of each tag, under the first that any of these documents has."""
    used = (tag for tag in sorted(tags) if tags[tag].intersect(among))
    alike = grouped(used, str.casefold).values()
    return {spellings[0]: union(tags[each] for each in spellings) for spellings in alike}


def _of_any_kind(owners: Sequence[str]) -> list[str]:
    return [*owners, *(f"{kind}:{name}" for name in owners for kind in OwnerKind)]


def _boolean_choice(wanted: bool | None) -> list[str] | None:
    return None if wanted is None else [str(wanted).lower()]
