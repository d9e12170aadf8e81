"""Brings the index up to date, and opens it for one caller."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pyroaring import FrozenBitMap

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
from lakegraph.search.facts import FACT_PARTS, IndexFacts, facts_in
from lakegraph.search.filters import Filters
from lakegraph.search.indexer import Indexer
from lakegraph.search.name_order import NameOrder
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.people import SeenPeople
from lakegraph.store.search_index import Flag
from lakegraph.store.search_parts import PARTS, STORED_NAMES
from lakegraph.store.search_view import IndexView, derived_cache
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision


class OpenIndex(NamedTuple):
    """The index as one caller sees it, for one search."""

    view: IndexView
    candidates: Candidates
    facts: IndexFacts
    vocabulary: Vocabulary
    filters: Filters
    checker: Checker
    today: int
    partial_list: PartialList
    # The caller's tables whose columns cannot be read, if it was opened `with_columns`.
    unreadable: Mapping[Table, LakegraphError]
    name_order: NameOrder


@dataclass(eq=False)
class Index:
    """The search index, shared by all callers."""

    _store: Store
    _access: Access
    _results: ResultService
    _people: SeenPeople
    _confirmation_days: int
    _limits: Limits

    def __post_init__(self) -> None:
        self.indexer = Indexer(self._store)
        self._derived = derived_cache()
        self._store.preloaded[PARTS] = STORED_NAMES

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
            unsaved = await self.indexer.unsaved(self._limits.index_seconds)
        except StoreFull:
            revision, unsaved = None, {}
            partial_list.warn_of_full_store()
        view = IndexView(store, workspace, unsaved, self._derived)
        await view.load(FACT_PARTS)
        facts, vocabulary = facts_in(view), await vocabulary_of(store, workspace)
        candidates = await documents.candidates(
            caller, listing.ids.bitmap, view, is_index_behind=revision is None
        )
        # Every column of a small tree has just been listed, which is surer than the snapshot.
        by_grants = () if listing.is_small else listing.catalogs
        granted = await self._access.granted_columns.tables(caller, by_grants)
        unsure = facts.flagged(Flag.COLUMNS_UNSURE)
        state = IndexState(revision, unsure, FrozenBitMap(table.row_id for table in unreadable))
        services = (store, self._access, self._results)
        seen = (listing, granted, candidates)
        checker = Checker(*services, caller, vocabulary, partial_list, *seen, state)
        confirmed_since = today - self._confirmation_days + 1
        filters = Filters(
            view, facts, vocabulary, await self._people.of(workspace), confirmed_since, checker
        )
        return OpenIndex(
            view,
            candidates,
            facts,
            vocabulary,
            filters,
            checker,
            today,
            partial_list,
            unreadable,
            NameOrder(store, view),
        )
