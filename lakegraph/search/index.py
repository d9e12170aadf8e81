"""Brings the index up to date, and opens it for one caller."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.documents import Candidates
from lakegraph.access.partial import PartialList
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Schema, Table
from lakegraph.model.errors import LakegraphError, StoreFull
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.quality.results import ResultService
from lakegraph.search.checker import Checker, IndexState
from lakegraph.search.facts import FACTS, IndexFacts
from lakegraph.search.filters import Filters
from lakegraph.search.indexer import Indexer
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.search_index import Flag
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision


class OpenIndex(NamedTuple):
    """The index as one caller sees it, for one search."""

    candidates: Candidates
    facts: IndexFacts
    vocabulary: Vocabulary
    filters: Filters
    checker: Checker
    today: int
    partial_list: PartialList
    # The caller's tables whose columns cannot be read, if it was opened `with_columns`.
    unreadable: Mapping[Table, LakegraphError]


@dataclass(eq=False)
class Index:
    """The search index, shared by all callers."""

    _store: Store
    _access: Access
    _results: ResultService
    _confirmation_days: int
    _limits: Limits

    def __post_init__(self) -> None:
        self.indexer = Indexer(self._store)

    async def open(
        self,
        caller: Caller,
        within: Catalog | Schema | None = None,
        platforms: Collection[str] | None = None,
        *,
        with_columns: bool = False,
    ) -> OpenIndex:
        """Open the index for the catalogs that answer, narrowed by `within` and `platforms`."""
        store, workspace, today = self._store, caller.workspace, datetime.now(UTC).toordinal()
        documents = self._access.documents
        partial_list = PartialList(self._access, caller, platforms)
        listing = await partial_list.whole_tree(within)
        unreadable = await documents.unreadable(caller, listing) if with_columns else {}
        revision: int | None = store.revision(Revision.SNAPSHOT)
        try:
            await self.indexer.catch_up(self._limits.index_seconds)
        except StoreFull:
            revision = None
            partial_list.warn_of_full_store()
        facts = (await store.cached(FACTS, [workspace]))[workspace]
        vocabulary = await vocabulary_of(store, workspace)
        candidates = await documents.candidates(
            caller, listing.ids.bitmap, is_index_behind=revision is None
        )
        state = IndexState(revision, facts.flagged(Flag.COLUMNS_UNSURE))
        services = (store, self._access, self._results)
        checker = Checker(*services, caller, vocabulary, partial_list, listing, candidates, state)
        confirmed_since = today - self._confirmation_days + 1
        filters = Filters(store, workspace, facts, vocabulary, confirmed_since, checker)
        return OpenIndex(
            candidates, facts, vocabulary, filters, checker, today, partial_list, unreadable
        )
