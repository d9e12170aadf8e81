"""The filters, suggestions and facets of a search."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.paging import PageRequest
from lakegraph.model.quality import QualityStatus
from lakegraph.model.urn import Ref


class CurationGap(StrEnum):
    """A kind of curation that an entity lacks."""

    UNOWNED = "UNOWNED"
    UNDOCUMENTED = "UNDOCUMENTED"
    UNCONFIRMED = "UNCONFIRMED"
    UNKNOWN_OWNER = "UNKNOWN_OWNER"
    DEPARTED_OWNER = "DEPARTED_OWNER"


class SearchOrder(StrEnum):
    RELEVANCE = "RELEVANCE"
    NAME = "NAME"
    LAST_WRITTEN = "LAST_WRITTEN"
    MOST_USED = "MOST_USED"


class AssetRequest(NamedTuple):
    """One page of what has a term, a domain, a tag or an owner."""

    page: PageRequest
    kinds: tuple[EntityKind, ...]
    order: SearchOrder
    include_nested: bool = False


@dataclass(frozen=True)
class SearchFilter:
    """Narrows a search. A hit must match every field that is set, by any one of its values."""

    kinds: Sequence[EntityKind] | None = None
    platforms: Sequence[str] | None = None
    tags: Sequence[str] | None = None
    owners: Sequence[str] | None = None
    terms: Sequence[str] | None = None
    domains: Sequence[str] | None = None
    gaps: Sequence[CurationGap] | None = None
    quality: Sequence[QualityStatus] | None = None
    # Pairs of a property's name and a value. A hit must have every one of these.
    properties: Sequence[tuple[str, str]] = ()
    within: Ref | None = None
    certified: bool | None = None
    deprecated: bool | None = None
    # Whether `terms` and `domains` also stand for all that are under them.
    include_nested: bool | None = None

    @property
    def is_empty(self) -> bool:
        narrowing = (each.name for each in fields(self) if each.name != "include_nested")
        return all(getattr(self, name) in (None, (), []) for name in narrowing)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """An autocomplete suggestion: a name that begins like what was typed."""

    text: str
    entity: Entity


class FacetField(StrEnum):
    KIND = "KIND"
    PLATFORM = "PLATFORM"
    TAG = "TAG"
    OWNER = "OWNER"
    TERM = "TERM"
    DOMAIN = "DOMAIN"
    CERTIFIED = "CERTIFIED"
    DEPRECATED = "DEPRECATED"
    GAP = "GAP"
    QUALITY = "QUALITY"


@dataclass(frozen=True, slots=True)
class FacetValue:
    value: str
    count: int


@dataclass(frozen=True, slots=True)
class Facet:
    field: FacetField
    values: Sequence[FacetValue]
    has_more: bool
    is_exact: bool
