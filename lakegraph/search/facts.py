"""What the index has about a workspace's documents, apart from their words."""

from collections.abc import Mapping
from dataclasses import dataclass

from lakegraph.model.annotations import Owner, OwnerStatus
from lakegraph.model.search import CurationGap
from lakegraph.store.people import People
from lakegraph.store.search_index import (
    NO_DOCUMENTS,
    Documents,
    Flag,
    Key,
    Postings,
    Range,
    union,
    weigh,
    weigh_all,
)
from lakegraph.store.search_view import IndexView

_KEYS = (
    *(Key.FLAG, Key.KIND, Key.PLATFORM, Key.NAME_LENGTH),
    *(Key.CONFIRMED, Key.WRITTEN, Key.USED),
)
# The parts that most searches read, which are loaded together.
FACT_PARTS = [
    key.term("")
    for key in (
        *(*_KEYS, Key.OWNER, Key.DOMAIN, Key.INHERITS, Key.REPORTED_IN),
        *(Key.TAG, Key.COLUMN_TAG, Key.TERM, Key.COLUMN_TERM),
    )
]


@dataclass(frozen=True)
class IndexFacts:
    """The postings that filters and ranking signals use."""

    postings: Mapping[Key, Postings]
    # A document's owners, with those of its schema and catalog.
    owners: Postings
    # A document's domain or, where it has none, that of its nearest container that has one.
    domains: Postings
    owned: Documents

    def flagged(self, flag: Flag) -> Documents:
        return self.postings[Key.FLAG].get(flag, NO_DOCUMENTS)

    def since(self, key: Key, day: int) -> Documents:
        """Find the documents whose day under this key is `day` or later."""
        return union(ids for term_day, ids in self.postings[key].items() if int(term_day) >= day)

    def with_gap(
        self, gap: CurationGap, among: Documents, confirmed_since: int, people: People
    ) -> Documents:
        match gap:
            case CurationGap.UNOWNED:
                return among - self.owned
            case CurationGap.UNKNOWN_OWNER | CurationGap.DEPARTED_OWNER:
                is_unknown = gap is CurationGap.UNKNOWN_OWNER
                wanted = OwnerStatus.UNKNOWN if is_unknown else OwnerStatus.DEPARTED
                owners = (
                    name for name in self.owners if people.status(Owner.parse(name)) is wanted
                )
                return among & union(self.owners[name] for name in owners)
            case CurationGap.UNCONFIRMED:
                return (among & self.owned) - self.since(Key.CONFIRMED, confirmed_since)
        commented = self.flagged(Flag.COMMENTED) - self.flagged(Flag.REDESCRIBED)
        return among - commented - self.flagged(Flag.DESCRIBED)


def facts_in(index: IndexView) -> IndexFacts:
    """Gather the facts from a view that has loaded `FACT_PARTS`."""
    owners = _inherited(index, Key.OWNER, is_overridden=False)
    domains = _inherited(index, Key.DOMAIN, is_overridden=True)
    parts = [Key.OWNER.term(""), Key.INHERITS.term("")]
    owned = index.derived("owned", parts, lambda: union(owners.values()), weigh)
    return IndexFacts({key: index.postings(key) for key in _KEYS}, owners, domains, owned)


def held_by(index: IndexView, documents: Documents, start: Range, end: Range) -> Documents:
    """Find what inherits from those of `documents` that are the containers in a range of ids."""
    containers = documents[documents.rank(start) : documents.rank(end)]
    return union(index.documents_with(Key.INHERITS.term(each)) for each in containers)


def _inherited(index: IndexView, key: Key, *, is_overridden: bool) -> Postings:
    """Return a key's postings, passing each schema's and catalog's value on to its contents."""

    def pass_on() -> Postings:
        direct = index.postings(key)
        found = dict(direct)
        for start, end in ((Range.SCHEMAS, Range.CATALOGS), (Range.CATALOGS, Range.ENTITIES)):
            taken = union(found.values()) if is_overridden else NO_DOCUMENTS
            for value, ids in direct.items():
                found[value] |= held_by(index, ids, start, end) - taken
        return found

    parts = [key.term(""), Key.INHERITS.term("")]
    return index.derived((key, "inherited"), parts, pass_on, weigh_all)
