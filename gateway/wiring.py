"""Opens an installation: its store, engines and caches, and the services on top of them."""

from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from gateway.auth.settings import AuthSettings
from gateway.auth.tokens import Authority, LocalKey
from gateway.config import Config
from gateway.executor.documents import Documents
from lakegraph.access.access import Access
from lakegraph.access.visibility_cache import Visibility, VisibilityHistory, VisibilityKey
from lakegraph.annotations.editor import WriteBack
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.cache.rates import RateLimiter
from lakegraph.cache.shared import SharedCache
from lakegraph.catalog.syncs import keep_synced
from lakegraph.changes.alerts import start_channels
from lakegraph.changes.outbox import Outbox
from lakegraph.connections.declared import declare_engines
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.governance.enforcers import Enforcers
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.ingest import IngestService
from lakegraph.lineage.sources import Sources
from lakegraph.model.errors import BadConfig, outcome_of
from lakegraph.operations.health import Dependency, DependencyKind
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.quality.schedule import QualitySchedule, RuleSchedules
from lakegraph.runtime.concurrency import GuardedPool
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.search.indexer import LOOK_SECONDS, follow_format
from lakegraph.services import Core, Services
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.installation import hashing_secret
from lakegraph.store.preloading import Preloader
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.store import Store
from lakegraph.topology.router import Router


@dataclass(frozen=True)
class Installation:
    """Everything that one process keeps open."""

    config: Config
    store: Store
    router: Router
    entity_resolver: EntityResolver
    sources: Sources
    services: Services
    documents: Documents
    # A query is validated and planned against one schema, so the subgraph has its own.
    subgraph_documents: Documents
    history: VisibilityHistory
    rates: RateLimiter

    def background_work(self) -> list[Coroutine[None, None, None]]:
        """Return the tasks that a server runs until it stops."""
        services, at_once = self.services, self.config.limits.concurrent_quality_runs
        rules = RuleSchedules(services.quality.runner, self.router)
        quality = QualitySchedule(self.store, at_once, rules, services.profiles.schedules)
        return [
            keep_synced(self.store, services.catalog.syncs),
            quality.keep_running(),
            services.quality.exports.keep_up(),
            *services.changes.notices.outbox.background_tasks(),
            *services.changes.alerts.background_tasks(),
            run_periodically("Logging stale syncs", services.changes.staleness.log_changes),
            services.governance.classification.log.keep_up(),
            run_periodically("Storing who has called", services.workspaces.people.save),
            services.monitors.checker.keep_running(),
            services.governance.tag_states.keep_reconciled(),
            run_periodically("Pruning", Pruner(self.store, self.config.retention).prune_if_due),
            run_periodically("Indexing", services.search.indexer.keep_up, seconds=LOOK_SECONDS),
            run_periodically("Storing what was listed", self.history.save),
            Preloader(self.store).keep_filled(),
        ]


def token_authority(settings: AuthSettings) -> Authority:
    """Return what vouches for tokens: the configured OIDC issuer, or else the local key."""
    if settings.issuer is None:
        return LocalKey(settings.key_file)
    from gateway.auth.oidc import OidcIssuer

    return OidcIssuer(settings)


@asynccontextmanager
async def open_installation(config: Config) -> AsyncIterator[Installation]:
    """Migrate the store and build the services. No engine is called yet."""
    async with AsyncExitStack() as stack:
        store = Store(config.store, config.cache.record_bytes)
        stack.callback(store.close)
        router = config.new_router()
        stack.callback(router.close)
        cache = ExpiringCache[VisibilityKey, Visibility](
            config.policy.visibility_ttl_seconds, config.cache.max_bytes
        )
        stack.push_async_callback(cache.close)

        name_resolver = NameResolver(router)
        entity_resolver = EntityResolver(name_resolver)
        await store.migrate()
        await store.write(declare_engines, ConnectionRepository(store, router, entity_resolver))
        await store.write(entity_resolver.follow_config)
        await store.write(follow_format)
        if config.channels.by_name:
            await store.write(start_channels, config.channels)
        store.on_catch_up.append(partial(router.follow, store))
        store.on_restore += [cache.clear, router.forget]
        await store.catch_up()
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

        writer = SnapshotWriter(store, router, entity_resolver)
        # A catalog keeps the scheme that it was first seen with, whatever its engine's is now.
        stored = (each.scheme for each in await store.read(read_catalogs) if not each.connection)
        schemes = {*name_resolver.schemes, *stored}
        policy, limits = config.policy, config.limits
        access = Access(
            store, router, writer, name_resolver, schemes, cache, shared, policy, limits
        )
        history = access.history
        stack.push_async_callback(lambda: outcome_of(history.save()))
        write_backs = write_backs_of(config)
        core = Core(
            store,
            router,
            access,
            entity_resolver,
            writer,
            sources,
            enforcers,
            write_backs,
            policy,
            limits,
            secret,
        )
        dependencies = list(dependencies_of(config, store, shared, write_backs))
        services = Services(core, Outbox(store, config.channels), dependencies)
        stack.push_async_callback(services.health.close)
        stack.push_async_callback(services.quality.results.close)
        stack.push_async_callback(services.quality.background.close)
        documents = [
            Documents(limits, may_plan=config.server.executor == "planned") for _ in range(2)
        ]
        rates = RateLimiter(limits.requests_per_minute, shared)
        yield Installation(
            config,
            store,
            router,
            entity_resolver,
            sources,
            services,
            documents[0],
            documents[1],
            history,
            rates,
        )


def dependencies_of(
    config: Config,
    store: Store,
    shared: SharedCache | None,
    write_backs: Mapping[str, WriteBack],
) -> Iterator[Dependency]:
    yield Dependency(DependencyKind.STORE, "store", store.address, store.probe)
    if shared and config.cache.url:
        address = urlsplit(config.cache.url.get_secret_value())
        endpoint = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        yield Dependency(DependencyKind.CACHE, "cache", endpoint, shared.probe)
    if issuer := config.auth.issuer:
        from gateway.auth.oidc import OidcIssuer

        yield Dependency(DependencyKind.ISSUER, "issuer", issuer, OidcIssuer(config.auth).probe)
    for workspace, (name, authority, threads) in write_backs.items():
        url, probe = dict(config.sources[name]).get("url"), partial(threads.run, authority.probe)
        yield Dependency(DependencyKind.WRITE_BACK, name, url, probe, workspace)


def write_backs_of(config: Config) -> dict[str, WriteBack]:
    """Find the source that each workspace's edits are written back to, if it has one."""
    found: dict[str, WriteBack] = {}
    for name, settings in config.sources.items():
        if authority := SOURCE_KINDS.load(settings.kind).authority(settings, config.limits):
            if other := found.get(settings.workspace):
                raise BadConfig(f"Edits can be written back to {other.source} or {name}, not both.")
            found[settings.workspace] = WriteBack(name, authority, GuardedPool(name))
    return found
