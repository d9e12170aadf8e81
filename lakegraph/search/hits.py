"""Makes the hits of a page, each with the reasons for its rank."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyroaring import BitMap, FrozenBitMap

from lakegraph.model.entities import Column, Entity
from lakegraph.search.checker import Checker
from lakegraph.search.fields import ColumnMatch
from lakegraph.search.filters import ColumnLabel
from lakegraph.search.name_order import NameRank
from lakegraph.search.ranking import Factor, Rank


@dataclass(eq=False)
class SearchHit:
    entity: Entity
    rank: Rank | NameRank
    reasons: list[str]
    # What its columns matched. The columns themselves are read only if they are asked for.
    column_matches: list[ColumnMatch]
    checker: Checker


async def make_hits(
    ranks: Sequence[Rank | NameRank],
    factors: Sequence[Factor],
    labels: Sequence[ColumnLabel],
    checker: Checker,
) -> list[SearchHit]:
    """Make the hits, naming a column that has each word, and those with the filter's `labels`."""
    entities = await checker.entities([rank.document for rank in ranks])
    hits = {
        rank.document: SearchHit(entities[rank.document], rank, [], [], checker)
        for rank in ranks
        if rank.document in entities
    }
    page = FrozenBitMap(hits)
    for tier, documents in (each for factor in factors for each in factor.placed(page)):
        if tier.reason and tier.column:
            for document, path in (await checker.closest_paths(documents, tier.column)).items():
                hits[document].reasons.append(tier.reason.replace("{column}", path))
                hits[document].column_matches.append(tier.column)
        elif tier.reason:
            for document in documents:
                hits[document].reasons.append(tier.reason)
    for label in labels:
        for document, columns in (
            await checker.matching(page & label.documents, label.match)
        ).items():
            hits[document].reasons.append(label.reason_for(columns))
            hits[document].column_matches.append(label.match)
    return list(hits.values())


async def matched_columns(hits: Sequence[SearchHit]) -> list[list[Column]]:
    """List each hit's columns that have a word, or a tag or term of the filter."""
    wanted = defaultdict[tuple[Checker, ColumnMatch], BitMap](BitMap)
    for hit in hits:
        for match in hit.column_matches:
            wanted[hit.checker, match].add(hit.rank.document)
    found = {key: await key[0].matching(documents, key[1]) for key, documents in wanted.items()}
    return [list({c.path: c for c in _columns_of(hit, found)}.values()) for hit in hits]


def _columns_of(
    hit: SearchHit, found: Mapping[tuple[Checker, ColumnMatch], Mapping[int, list[Column]]]
) -> Iterator[Column]:
    for match in hit.column_matches:
        yield from found[hit.checker, match].get(hit.rank.document, ())
