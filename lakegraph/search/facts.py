"""What the index knows of a workspace's documents, apart from their words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from lakegraph.model.search import CurationGap
from lakegraph.store.documents import Flag, Key, Range
from lakegraph.store.postings import (
    NOTHING,
    Documents,
    Postings,
    read_starting,
    read_values,
    union,
    weigh_all,
)
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.transaction import Revision

_KEYS = (
    *(Key.FLAG, Key.KIND, Key.PLATFORM, Key.NAME_LENGTH),
    *(Key.CONFIRMED, Key.WRITTEN, Key.USED),
)


@dataclass(frozen=True)
class Facts:
    filed: Mapping[Key, Postings]
    # A document's own, and those of everything that holds it.
    owners: Postings
    # A document's own or, where it has none, that of the nearest thing that holds it.
    domains: Postings
    owned: Documents

    def flagged(self, flag: Flag) -> Documents:
        return self.filed[Key.FLAG].get(flag, NOTHING)

    def since(self, key: Key, day: int) -> Documents:
        return union(some for its_day, some in self.filed[key].items() if int(its_day) >= day)

    def with_gap(self, gap: CurationGap, among: Documents, confirmed_since: int) -> Documents:
        match gap:
            case CurationGap.UNOWNED:
                return among - self.owned
            case CurationGap.UNCONFIRMED:
                return (among & self.owned) - self.since(Key.CONFIRMED, confirmed_since)
        commented = self.flagged(Flag.COMMENTED) - self.flagged(Flag.REDESCRIBED)
        return among - commented - self.flagged(Flag.DESCRIBED)


def _read(db: Connection, workspaces: Collection[str]) -> Mapping[str, Facts]:
    found = {}
    for workspace in workspaces:
        filed = {key: read_starting(db, workspace, key) for key in _KEYS}
        owners = _inherited(db, workspace, Key.OWNER, is_overridden=False)
        domains = _inherited(db, workspace, Key.DOMAIN, is_overridden=True)
        found[workspace] = Facts(filed, owners, domains, union(owners.values()))
    return found


def _inherited(db: Connection, workspace: str, key: Key, *, is_overridden: bool) -> Postings:
    """Read a key's postings, passing each schema's and catalog's value on to what it holds."""
    own = read_starting(db, workspace, key)
    found = dict(own)
    for level in ((Range.SCHEMAS, Range.CATALOGS), (Range.CATALOGS, Range.ENTITIES)):
        taken = union(found.values()) if is_overridden else NOTHING
        holders = {v: some[some.rank(level[0]) : some.rank(level[1])] for v, some in own.items()}
        held = read_values(db, workspace, Key.HELD_BY, union(holders.values()))
        for value, some in holders.items():
            found[value] |= union(held.get(str(holder), NOTHING) for holder in some) - taken
    return found


def _weigh(facts: Facts) -> int:
    return sum(map(weigh_all, (*facts.filed.values(), facts.owners, facts.domains)))


FACTS = CachedQuery(Revision.SEARCH, _read, _weigh)
