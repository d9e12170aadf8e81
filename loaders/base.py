"""The base class of all DataLoaders, and the set of loaders that one request has."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, TypeVar, cast

from aiodataloader import DataLoader

from lakegraph.access.cancellations import Cancellations
from lakegraph.annotations.contacts import ContactService
from lakegraph.annotations.curation import CurationService
from lakegraph.annotations.curation_edits import CurationEdits
from lakegraph.annotations.definitions import DefinitionService
from lakegraph.annotations.recents import RecentService
from lakegraph.annotations.service import AnnotationService
from lakegraph.annotations.suggestions import SuggestionService
from lakegraph.annotations.tagging import TagEdits
from lakegraph.catalog.directory import Directory
from lakegraph.catalog.facts import FactService
from lakegraph.catalog.history import HistoryService
from lakegraph.catalog.offers import OfferService
from lakegraph.catalog.previews import PreviewService
from lakegraph.catalog.service import CatalogService
from lakegraph.catalog.syncs import SyncService
from lakegraph.changes.log import ChangeLog
from lakegraph.changes.notices import NoticeService
from lakegraph.connections.bindings import BindingService
from lakegraph.connections.engine_service import EngineService
from lakegraph.connections.profiles import ConnectionService
from lakegraph.connections.registrations import RegistrationService
from lakegraph.connections.targets import TargetService
from lakegraph.governance.classification import ClassificationService
from lakegraph.governance.grants import GrantService
from lakegraph.governance.requests import AccessRequestService
from lakegraph.governance.tag_states import TagStateService
from lakegraph.lineage.coverage import CoverageService
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.lineage.graphs import GraphService
from lakegraph.lineage.identities import IdentityService
from lakegraph.lineage.impacts import ImpactService
from lakegraph.lineage.ingest import IngestService
from lakegraph.lineage.mappings import MappingService
from lakegraph.lineage.service import LineageService
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Outcome
from lakegraph.operations.health import HealthService
from lakegraph.quality.export import Exports
from lakegraph.quality.results import ResultService
from lakegraph.quality.runner import QualityRunner
from lakegraph.quality.service import QualityService
from lakegraph.search.indexer import Indexer
from lakegraph.search.pickers import Pickers
from lakegraph.search.service import SearchService
from lakegraph.workspaces.audit import AuditLog
from lakegraph.workspaces.models import ModelService
from lakegraph.workspaces.sources import SourceService

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True)
class Services:
    """The services that resolvers and loaders call."""

    access_requests: AccessRequestService
    annotations: AnnotationService
    audit: AuditLog
    bindings: BindingService
    cancellations: Cancellations
    catalog: CatalogService
    changes: ChangeLog
    classification: ClassificationService
    connections: ConnectionService
    contacts: ContactService
    coverage: CoverageService
    curation: CurationService
    curation_edits: CurationEdits
    definitions: DefinitionService
    directory: Directory
    edges: EdgeEditService
    engines: EngineService
    exports: Exports
    facts: FactService
    grants: GrantService
    graphs: GraphService
    health: HealthService
    history: HistoryService
    identities: IdentityService
    impacts: ImpactService
    indexer: Indexer
    ingest: IngestService
    lineage: LineageService
    mappings: MappingService
    models: ModelService
    notices: NoticeService
    offers: OfferService
    pickers: Pickers
    previews: PreviewService
    quality: QualityService
    quality_results: ResultService
    quality_runner: QualityRunner
    recents: RecentService
    registrations: RegistrationService
    search: SearchService
    sources: SourceService
    suggestions: SuggestionService
    syncs: SyncService
    tag_states: TagStateService
    tags: TagEdits
    targets: TargetService


class CallerLoader(DataLoader[K, V]):
    """A DataLoader for one caller, which makes one service call for each batch.

    An error among the results fails only its own key.
    """

    def __init__(self, services: Services, caller: Caller) -> None:
        super().__init__(self._load_batch)
        self.services = services
        self.caller = caller
        self._waiting: list[K] = []
        self._batches: dict[K, asyncio.Task[None]] = {}
        self._answers: dict[K, Outcome[V]] = {}

    async def fetch(self, keys: list[K]) -> Sequence[Outcome[V]]:
        raise NotImplementedError

    async def load_all(self, keys: Sequence[K]) -> list[Outcome[V]]:
        """Load many keys, batched and cached as in `load`, but with one future per batch.

        It returns each error in its key's place instead of raising it.
        """
        if new := dict.fromkeys(filterfalse(self._batches.__contains__, keys)):
            batch = self._batches[self._waiting[0]] if self._waiting else None
            self._batches |= dict.fromkeys(new, batch or asyncio.create_task(self._load_waiting()))
            self._waiting += new
        for batch in set(map(self._batches.__getitem__, keys)):
            await batch
        return list(map(self._answers.__getitem__, keys))

    async def _load_waiting(self) -> None:
        keys, self._waiting = self._waiting, []
        self._answers.update(zip(keys, await self.fetch(keys), strict=True))

    async def _load_batch(self, keys: list[K]) -> list[V]:
        # aiodataloader raises an error that it finds in the list, and its types do not say so.
        return cast("list[V]", await self.fetch(keys))


L = TypeVar("L", bound=CallerLoader[Any, Any])


class Loaders:
    """One request's loaders, by class. Each is created when it is first used."""

    def __init__(self, services: Services, caller: Caller) -> None:
        self._services = services
        self._caller = caller
        self._made: dict[type, Any] = {}

    def __getitem__(self, loader: type[L]) -> L:
        if loader not in self._made:
            self._made[loader] = loader(self._services, self._caller)
        made: L = self._made[loader]
        return made

    def forget(self) -> None:
        self._made.clear()
