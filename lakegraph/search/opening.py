"""Brings the index up to date, and opens it for one caller."""

from datetime import UTC, datetime
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.documents import Scope
from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.quality.results import ResultService
from lakegraph.search.checking import Checker
from lakegraph.search.facts import FACTS, Facts
from lakegraph.search.indexer import Indexer
from lakegraph.search.selection import Selection
from lakegraph.store.store import Store
from lakegraph.store.vocabulary import vocabulary_of


class OpenIndex(NamedTuple):
    scope: Scope
    facts: Facts
    vocabulary: Vocabulary
    selection: Selection
    checker: Checker
    today: int


class Index:
    def __init__(
        self,
        store: Store,
        access: Access,
        results: ResultService,
        confirmation_days: int,
        limits: Limits,
    ) -> None:
        self.indexer = Indexer(store)
        self._store = store
        self._access = access
        self._results = results
        self._confirmation_days = confirmation_days
        self._limits = limits

    async def open(self, caller: Caller) -> OpenIndex:
        store, workspace, today = self._store, caller.workspace, datetime.now(UTC).toordinal()
        listed = await self._access.documents.listed(caller)
        await self.indexer.catch_up(self._limits.index_seconds)
        facts = (await store.cached(FACTS, [workspace]))[workspace]
        vocabulary = await vocabulary_of(store, workspace)
        return OpenIndex(
            await self._access.documents.scope(caller, listed),
            facts,
            vocabulary,
            Selection(store, workspace, facts, vocabulary, today - self._confirmation_days + 1),
            Checker(store, self._access, self._results, caller, vocabulary),
            today,
        )
