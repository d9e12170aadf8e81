"""`lakegraph doctor`. It migrates nothing and syncs nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, closing

from gateway.cli.console import out
from gateway.config import Config
from gateway.wiring import token_authority
from lakegraph.cache.shared import SharedCache
from lakegraph.connections.declared import declare_engines
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.governance.enforcers import Enforcer, Enforcers
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.event_gaps import read_last_events
from lakegraph.model.connections import Origin
from lakegraph.model.errors import BadConfig, LakegraphError, StoreFull, for_operator, outcome_of
from lakegraph.model.health import Finding, Health, SyncKey, SyncState, SyncSubject
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.sources.contract import Problem, ReadContext, SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.migrations.runner import is_current
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.transaction import Transaction
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

STYLES = {Health.OK: "green", Health.WARNING: "yellow", Health.FAILED: "red"}
ENGINE_DEADLINE_SECONDS = 60


async def examine(config: Config) -> bool:
    """Print each finding as it is made. Returns whether nothing failed."""
    healths = []
    async for subject, finding in _findings(config):
        out.print(f"{finding.health:8}{subject}: {finding.detail}", style=STYLES[finding.health])
        if finding.remedy:
            out.print(f"{'':8}{finding.remedy}")
        healths.append(finding.health)
    return Health.FAILED not in healths


async def _findings(config: Config) -> AsyncIterator[tuple[str, Finding]]:
    for finding in await _store(config):
        yield "store", finding
    if config.cache.url:
        yield "cache", await _cache(config)
    yield "auth", await token_authority(config.auth).diagnose()
    if not config.engines:
        remedy = "Add an [engines.NAME] section to lakegraph.toml, or pass --config."
        yield "engines", Finding(Health.WARNING, "None is in the config file.", remedy)
    with closing(config.new_router()) as router:
        # A store that cannot be read has been reported.
        await outcome_of(load_added_engines(config, router))
        for found in await _declarations(config, router):
            yield found
        for name, engine in router.connections.items():
            for finding in await _engine(engine, config):
                yield name, finding
        for name, engine in router.engines.items():
            for finding in await _query_events(engine, config):
                yield name, finding
        for name, enforcer in Enforcers(router).by_name().items():
            yield f"ranger.{name}", await asyncio.to_thread(_ranger, enforcer, config)
    for name, source in config.sources.items():
        yield name, await asyncio.to_thread(_source, source, config.limits)


async def _store(config: Config) -> list[Finding]:
    synced = [SyncKey(SyncSubject.ENGINE, name) for name in config.engines]
    catalogs = (name for each in config.engines.values() for name in each.declared_catalogs)
    synced += [SyncKey(SyncSubject.CATALOG, name) for name in catalogs]
    synced += [SyncKey(SyncSubject.SOURCE, n, s.workspace) for n, s in config.sources.items()]
    try:
        with closing(Store(config.store)) as store:
            address = store.address
            if not await store.read(is_current):
                return [Finding(Health.OK, f"{address} will be migrated at the next start")]
            await store.probe()
            statuses = await store.read(read_statuses, synced)
    except StoreFull as error:
        return [Finding(Health.FAILED, for_operator(error), "Free some space, or grow the disk.")]
    except LakegraphError as error:
        remedy = "Check store.url, and that its database exists."
        return [Finding(Health.FAILED, for_operator(error), remedy)]
    findings = [Finding(Health.OK, f"{address} is up to date")]
    for status in statuses:
        if status.state not in (None, SyncState.SUCCEEDED):
            detail = f"The last sync of {status.name} ended {status.state}."
            findings.append(Finding(Health.WARNING, detail, f"Run: lakegraph sync {status.name}"))
    return findings


async def _cache(config: Config) -> Finding:
    try:
        async with aclosing(SharedCache(config.cache, b"")) as shared:
            return Finding(Health.OK, f"Version {(await shared.probe()).version} answers")
    except LakegraphError as error:
        return Finding(Health.FAILED, for_operator(error), "Check cache.url, and its password.")


async def load_added_engines(config: Config, router: Router) -> None:
    """Add the connections that admins have saved to a router, without migrating the store."""
    with closing(Store(config.store)) as store:
        if await store.read(is_current):
            router.forget()
            await router.follow(store)


class _RollBack(Exception):
    pass


async def _declarations(config: Config, router: Router) -> list[tuple[str, Finding]]:
    """Try what a start does with the file's engines, and undo it."""

    def rehearse(tx: Transaction) -> None:
        repository = ConnectionRepository(store, router, EntityResolver(NameResolver(router)))
        declare_engines(tx, repository)
        raise _RollBack

    try:
        with closing(Store(config.store)) as store:
            if await store.read(is_current):
                await store.write(rehearse)
    except BadConfig as error:
        return [("config", Finding(Health.FAILED, error.message, "The server would not start."))]
    except (_RollBack, LakegraphError):
        pass
    detail = "It has left the config file, so its catalogs and their lineage are hidden."
    remedy = "Put its section back, or have an admin call deleteCatalog."
    return [
        (name, Finding(Health.WARNING, detail, remedy))
        for name, each in router.topology.connections.items()
        if each.origin is Origin.CONFIG_FILE and each.catalogs and not each.is_declared
    ]


async def _engine(engine: ConfiguredEngine, config: Config) -> list[Finding]:
    findings = await outcome_of(engine.within(ENGINE_DEADLINE_SECONDS, _diagnose(engine)))
    if isinstance(findings, LakegraphError):
        remedy = "Check its settings, and that it is up and not overloaded."
        if engine.connection not in config.engines:
            remedy = "An admin can mend it with updateConnection."
        findings = [Finding(Health.FAILED, for_operator(findings), remedy)]
    if engine.config.settings.needs_issuer and not config.auth.issuer:
        detail = "Callers' tokens are passed on, and nobody else can check those of the local key."
        remedy = 'Set auth.issuer, or identity = "impersonate".'
        findings.append(Finding(Health.FAILED, detail, remedy))
    return findings


async def _diagnose(engine: ConfiguredEngine) -> list[Finding]:
    findings = await engine.client.diagnose(engine.config.options.exclude_catalogs)
    if storage := engine.client.quality_storage:
        checked = await outcome_of(storage.check())
        problems = [for_operator(checked)] if isinstance(checked, LakegraphError) else checked[0]
        remedy = "Run `lakegraph setup`, which makes what is missing. Mend the rest by hand."
        findings += [Finding(Health.FAILED, f"Quality storage: {p}", remedy) for p in problems]
        findings += [Finding(Health.OK, "The quality storage passes its check")] * (not problems)
    return findings


async def _query_events(engine: ConfiguredEngine, config: Config) -> list[Finding]:
    if engine.connector.kind != "trino":
        return []
    try:
        with closing(Store(config.store)) as store:
            is_usable = await store.read(is_current)
            last_events = await store.read(read_last_events, engine) if is_usable else {}
    except LakegraphError:
        # A store that cannot be read has been reported.
        return []
    if not last_events:
        detail = "No query event has arrived yet, so its queries give no lineage or usage"
        return [Finding(Health.OK, detail, "Set up Trino's listener: see docs/guides/trino.md.")]
    findings = []
    for workspace, (at, has_stopped) in last_events.items():
        last = f"for the workspace {workspace} was at {at:%Y-%m-%d %H:%M} UTC"
        remedy = (
            "Check that the gateway is running, that `lakegraph key list` shows the listener's "
            "key, and what Trino's log says of HttpEventListener."
        )
        stopped = Finding(Health.WARNING, f"Query events have stopped. The last {last}.", remedy)
        findings.append(
            stopped if has_stopped else Finding(Health.OK, f"The last query event {last}")
        )
    return findings


def _ranger(enforcer: Enforcer, config: Config) -> Finding:
    try:
        with closing(enforcer.client) as ranger:
            ranger.permissions(TablePath("any", "any", "any"), [])
            if enforcer.settings.tags != "off":
                ranger.taggings(config.policy.governed_tags)
    except LakegraphError as error:
        return Finding(Health.FAILED, for_operator(error), "Check url, service and the account.")
    return Finding(Health.OK, "It can be read")


def _source(settings: SourceSettings, limits: Limits) -> Finding:
    try:
        first = next(SOURCE_KINDS.load(settings.kind).read(settings, ReadContext(limits)), None)
    except LakegraphError as error:
        first = Problem(settings.kind, for_operator(error))
    if isinstance(first, Problem) and not first.is_minor:
        remedy = "Check the source's settings, and what it points at."
        return Finding(Health.FAILED, str(first), remedy)
    return Finding(Health.OK, "It can be read")
