"""The one place where stores, engines and services are constructed."""

from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from gateway.auth.local import LocalKey
from gateway.auth.settings import AuthSettings
from gateway.auth.tokens import Authority
from gateway.config import Config
from gateway.dependencies import dependencies_of, write_backs_of
from gateway.executor.documents import Documents
from lakegraph.access.access import Access
from lakegraph.access.cancellations import Cancellations
from lakegraph.access.dropped import VisibilityHistory
from lakegraph.access.reads import Reads
from lakegraph.access.values import ValueVisibility
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import SharedVisibilityCache, Visibility, VisibilityKey
from lakegraph.annotations.contacts import ContactService
from lakegraph.annotations.curation import CurationService
from lakegraph.annotations.curation_edits import CurationEdits
from lakegraph.annotations.definitions import DefinitionService
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.recents import RecentService
from lakegraph.annotations.service import AnnotationService
from lakegraph.annotations.suggestions import SuggestionService
from lakegraph.annotations.tagging import TagEdits
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.cache.rates import Rates
from lakegraph.cache.shared import SharedCache
from lakegraph.catalog.describing import Describer
from lakegraph.catalog.directory import Directory
from lakegraph.catalog.discovery import SnapshotDiscovery
from lakegraph.catalog.engine_sync import snapshot_syncs
from lakegraph.catalog.facts import FactService
from lakegraph.catalog.history import HistoryService
from lakegraph.catalog.offers import OfferService
from lakegraph.catalog.previews import PreviewService
from lakegraph.catalog.schedule import keep_synced
from lakegraph.catalog.service import CatalogService
from lakegraph.catalog.snapshot_sync import SnapshotSync
from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.changes.log import ChangeLog
from lakegraph.changes.notices import NoticeService
from lakegraph.changes.outbox import Outbox
from lakegraph.connections.bindings import BindingService
from lakegraph.connections.declared import declare_engines
from lakegraph.connections.engine_service import EngineService
from lakegraph.connections.profiles import ConnectionService
from lakegraph.connections.registrations import RegistrationService
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.connections.targets import TargetService
from lakegraph.governance.classification import ClassificationService
from lakegraph.governance.enforcers import Enforcers
from lakegraph.governance.grants import GrantService
from lakegraph.governance.masks import Masks
from lakegraph.governance.request_writer import AccessRequestWriter
from lakegraph.governance.requests import AccessRequestService
from lakegraph.governance.survey import Survey
from lakegraph.governance.tag_states import TagStateService
from lakegraph.governance.view_refresh import ViewRefresh
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.name_resolver import Naming
from lakegraph.lineage.coverage import CoverageService
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.lineage.graphs import GraphService
from lakegraph.lineage.identities import IdentityService
from lakegraph.lineage.impacts import ImpactService
from lakegraph.lineage.ingest import IngestService
from lakegraph.lineage.mappings import MappingService
from lakegraph.lineage.service import LineageService
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walker import Walker
from lakegraph.model.errors import outcome_of
from lakegraph.operations.health import HealthService
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.quality.export import Exports
from lakegraph.quality.results import ResultService
from lakegraph.quality.run_log import RunLog
from lakegraph.quality.runner import QualityRunner
from lakegraph.quality.schedule import QualitySchedule
from lakegraph.quality.service import QualityService
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.search.indexer import follow_format
from lakegraph.search.opening import Index
from lakegraph.search.pickers import Pickers
from lakegraph.search.service import SearchService
from lakegraph.store.installation import hashing_secret
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.store import Store
from lakegraph.topology.router import Router
from lakegraph.workspaces.audit import AuditLog
from lakegraph.workspaces.models import ModelService
from lakegraph.workspaces.sources import SourceService
from loaders.base import Services


@dataclass(frozen=True)
class Installation:
    config: Config
    store: Store
    router: Router
    entity_resolver: EntityResolver
    sources: Sources
    services: Services
    documents: Documents
    history: VisibilityHistory
    rates: Rates

    def background_work(self) -> list[Coroutine[None, None, None]]:
        """What a server keeps doing until it stops."""
        runner, at_once = self.services.quality_runner, self.config.limits.concurrent_quality_runs
        return [
            keep_synced(self.store, self.services.syncs),
            QualitySchedule(self.store, runner, self.router, at_once).keep_running(),
            self.services.exports.keep_up(),
            *self.services.notices.outbox.background_tasks(),
            self.services.tag_states.keep_reconciled(),
            run_periodically("Pruning", Pruner(self.store, self.config.retention).prune_if_due),
            run_periodically("Indexing", self.services.indexer.catch_up),
            run_periodically("Storing what was listed", self.history.save),
        ]


def authority_of(settings: AuthSettings) -> Authority:
    if settings.issuer is None:
        return LocalKey(settings.key_file)
    from gateway.auth.oidc import OidcIssuer

    return OidcIssuer(settings)


@asynccontextmanager
async def open_installation(config: Config) -> AsyncIterator[Installation]:
    """Migrates the store. No engine is asked anything yet."""
    async with AsyncExitStack() as stack:
        store = Store(config.store, config.cache.record_bytes)
        stack.callback(store.close)
        router = config.new_router()
        stack.callback(router.close)
        cache = ExpiringCache[VisibilityKey, Visibility](
            config.policy.visibility_ttl_seconds, config.cache.max_bytes
        )
        stack.push_async_callback(cache.close)

        entity_resolver = EntityResolver(Naming(router))
        await store.migrate()
        await store.write(declare_engines, ConnectionRepository(store, router, entity_resolver))
        await store.write(entity_resolver.follow_config)
        await store.write(follow_format)
        store.followers.append(partial(router.follow, store))
        store.on_restore += [cache.clear, router.forget]
        await store.catch_up()
        history = VisibilityHistory(store)
        stack.push_async_callback(lambda: outcome_of(history.save()))
        ingest = IngestService(store, entity_resolver, config.limits)
        sources = Sources(
            store, ingest, config.sources, config.folder, config.reach, config.connections.workspace
        )
        enforcers = Enforcers(router)
        stack.callback(enforcers.close)
        secret = await store.write(hashing_secret)
        shared = SharedCache(config.cache, secret) if config.cache.url else None
        if shared:
            stack.push_async_callback(shared.aclose)
        services = await _services(
            config,
            store,
            router,
            enforcers,
            entity_resolver,
            sources,
            cache,
            shared,
            history,
            secret,
        )
        stack.push_async_callback(services.health.close)
        stack.push_async_callback(services.quality_results.close)
        stack.push_async_callback(services.quality_runner.close)
        documents = Documents(config.limits, may_plan=config.server.executor == "planned")
        rates = Rates(config.limits.requests_per_minute, shared)
        yield Installation(
            config, store, router, entity_resolver, sources, services, documents, history, rates
        )


async def _services(
    config: Config,
    store: Store,
    router: Router,
    enforcers: Enforcers,
    entity_resolver: EntityResolver,
    sources: Sources,
    cache: ExpiringCache[VisibilityKey, Visibility],
    shared: SharedCache | None,
    history: VisibilityHistory,
    secret: bytes,
) -> Services:
    limits = config.limits
    describer = Describer(store, router, entity_resolver)
    discovery = SnapshotDiscovery(store, router, describer, history)
    answers = SharedVisibilityCache(shared, config.policy.visibility_ttl_seconds)
    visibility_resolver = VisibilityResolver(store, router, discovery, cache, answers, limits)
    # A catalog keeps the scheme that it was first seen with, whatever its engine's is now.
    own = (each.scheme for each in await store.read(read_catalogs) if not each.connection)
    schemes = {*entity_resolver.naming.schemes, *own}
    reads = Reads(router, Cancellations(store), limits)
    values = ValueVisibility(store, router, config.policy.visibility_ttl_seconds, limits)
    access = Access(
        store,
        router,
        visibility_resolver,
        entity_resolver.naming,
        schemes,
        config.policy,
        reads,
        history,
        values,
    )
    views = ViewLineage(store, entity_resolver, router, limits)
    snapshot = SnapshotSync(store, router, entity_resolver, describer, views.follow_sync)
    repository = ConnectionRepository(store, router, entity_resolver)

    async def syncables() -> list[Syncable]:
        return [*await snapshot_syncs(snapshot), *await sources.configured()]

    walker = Walker(store, access, views, sources)
    mappings = MappingService(access, walker)
    directory = Directory(store, access, limits)
    refresh = ViewRefresh(store, router, describer, views)
    is_masked = config.policy.previews == "masked"
    masks = Masks(store, access, walker, views, refresh, limits).paths if is_masked else None
    quality = QualityService(store, access, entity_resolver, masks, limits)
    results = ResultService(store, access, quality, limits)
    runner = QualityRunner(store, access, quality, results, RunLog(entity_resolver, limits), limits)
    curation = CurationService(store, access, config.policy.confirmation_days)
    impacts = ImpactService(access, walker, entity_resolver.naming, limits, secret)
    index = Index(store, access, results, config.policy.confirmation_days, limits)
    outbox = Outbox(store, config.webhooks)
    write_backs = write_backs_of(config)
    dependencies = list(dependencies_of(config, store, shared, write_backs))
    editor = Editor(store, access, entity_resolver, write_backs)
    grants = GrantService(store, access, entity_resolver, enforcers)
    writer = AccessRequestWriter(store, access, limits, secret)
    survey = Survey(store, access, walker, editor, limits)
    sampler = PreviewService(access, limits) if config.policy.sample_values else None
    return Services(
        access_requests=AccessRequestService(store, access, writer, grants, limits),
        annotations=AnnotationService(store, access, entity_resolver, editor, limits),
        audit=AuditLog(store, limits),
        bindings=BindingService(repository, access),
        cancellations=reads.cancellations,
        catalog=CatalogService(store, access, config.policy, limits),
        changes=ChangeLog(store, access, limits),
        classification=ClassificationService(
            store, access, entity_resolver, survey, sampler, limits
        ),
        connections=ConnectionService(repository),
        contacts=ContactService(store, limits),
        coverage=CoverageService(store, access, directory, limits),
        curation=curation,
        curation_edits=CurationEdits(store, access, entity_resolver, editor, limits),
        definitions=DefinitionService(store, limits),
        directory=directory,
        edges=EdgeEditService(store, access, entity_resolver, views, limits),
        engines=EngineService(repository),
        exports=Exports(store, router),
        facts=FactService(access),
        grants=grants,
        graphs=GraphService(access, walker, mappings, limits, secret),
        health=HealthService(dependencies, router, enforcers),
        history=HistoryService(access, limits),
        identities=IdentityService(store, access, entity_resolver, limits),
        impacts=impacts,
        indexer=index.indexer,
        ingest=sources.ingest,
        lineage=LineageService(store, access, limits),
        mappings=mappings,
        models=ModelService(store, access, directory, limits),
        notices=NoticeService(store, access, entity_resolver, impacts, outbox, limits),
        offers=OfferService(access),
        pickers=Pickers(index, limits),
        previews=PreviewService(access, limits, masks=masks),
        quality=quality,
        quality_results=results,
        quality_runner=runner,
        recents=RecentService(store, access, limits),
        registrations=RegistrationService(repository),
        search=SearchService(store, access, index, limits, secret),
        sources=SourceService(store, access, entity_resolver, sources, router, limits),
        suggestions=SuggestionService(store, access, curation),
        syncs=SyncService(store, access, syncables),
        tag_states=TagStateService(store, access, editor, enforcers),
        tags=TagEdits(store, access, editor, limits),
        targets=TargetService(repository, access),
    )
