"""What the index has about a workspace's documents, apart from their words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from lakegraph.model.search import CurationGap
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.search_index import (
    NO_DOCUMENTS,
    Documents,
    Flag,
    Key,
    Postings,
    Range,
    read_by_prefix,
    read_values,
    union,
    weigh_all,
)
from lakegraph.store.transaction import Revision

_KEYS = (
    *(Key.FLAG, Key.KIND, Key.PLATFORM, Key.NAME_LENGTH),
    *(Key.CONFIRMED, Key.WRITTEN, Key.USED),
)


@dataclass(frozen=True)
class IndexFacts:
    """The postings that filters and ranking signals use, which are cached together."""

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

    def with_gap(self, gap: CurationGap, among: Documents, confirmed_since: int) -> Documents:
        match gap:
            case CurationGap.UNOWNED:
                return among - self.owned
            case CurationGap.UNCONFIRMED:
                return (among & self.owned) - self.since(Key.CONFIRMED, confirmed_since)
        commented = self.flagged(Flag.COMMENTED) - self.flagged(Flag.REDESCRIBED)
        return among - commented - self.flagged(Flag.DESCRIBED)


def _read_facts(db: Connection, workspaces: Collection[str]) -> Mapping[str, IndexFacts]:
    found = {}
    for workspace in workspaces:
        postings = {key: read_by_prefix(db, workspace, key) for key in _KEYS}
        owners = _inherited(db, workspace, Key.OWNER, is_overridden=False)
        domains = _inherited(db, workspace, Key.DOMAIN, is_overridden=True)
        found[workspace] = IndexFacts(postings, owners, domains, union(owners.values()))
    return found


def _inherited(db: Connection, workspace: str, key: Key, *, is_overridden: bool) -> Postings:
    """Read a key's postings, passing each schema's and catalog's value on to its contents."""
    direct = read_by_prefix(db, workspace, key)
    found = dict(direct)
    for level in ((Range.SCHEMAS, Range.CATALOGS), (Range.CATALOGS, Range.ENTITIES)):
        taken = union(found.values()) if is_overridden else NO_DOCUMENTS
        containers = {v: ids[ids.rank(level[0]) : ids.rank(level[1])] for v, ids in direct.items()}
        contents = read_values(db, workspace, Key.INHERITS, union(containers.values()))
        for value, ids in containers.items():
            inside = union(contents.get(str(container), NO_DOCUMENTS) for container in ids)
            found[value] |= inside - taken
    return found


def _weigh(facts: IndexFacts) -> int:
    return sum(map(weigh_all, (*facts.postings.values(), facts.owners, facts.domains)))


FACTS = CachedQuery(Revision.SEARCH, _read_facts, _weigh)
