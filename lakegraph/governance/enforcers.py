"""The policy engines that guard engines, and the names that they give to entities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lakegraph.access.capabilities import binding_of
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.connectors.contract import RangerSettings
from lakegraph.governance.policy_engine import PolicyEngine, Reservations, Resource
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Entity, Schema, Table
from lakegraph.model.health import ProbeResult
from lakegraph.runtime.concurrency import GuardedPool
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import PerEngine, Router


@dataclass(frozen=True, eq=False)
class Enforcer:
    """An engine, with the policy engine that guards it."""

    engine: ConfiguredEngine
    settings: RangerSettings
    client: PolicyEngine
    threads: GuardedPool = field(default_factory=lambda: GuardedPool("policy engine"))

    async def probe(self) -> ProbeResult:
        return await self.threads.run(self.client.probe)


class Enforcers(PerEngine[Enforcer]):
    """The enforcer of each engine that has a Ranger now."""

    def __init__(self, router: Router) -> None:
        super().__init__(router, _enforcer_of, lambda enforcer: enforcer.client.close())


def _enforcer_of(engine: ConfiguredEngine) -> Enforcer | None:
    if not (settings := engine.config.ranger):
        return None
    from lakegraph.governance.ranger.engine import Ranger

    return Enforcer(engine, settings, Ranger(settings, engine.config.context.limits))


def enforcer_of(
    enforcers: Mapping[str, Enforcer], caller: Caller, entity: Entity
) -> Enforcer | None:
    """Find the enforcer of an entity's engine, if the caller's workspace may manage it."""
    binding = binding_of(caller, entity)
    found = enforcers.get(binding.engine) if binding else None
    return found if found and found.settings.workspace == caller.workspace else None


def resource_of(engine: ConfiguredEngine, entity: Entity) -> Resource:
    """Name an entity as its policy engine does. A nested field is named by its top column."""
    match entity:
        case Catalog() if engine_name := entity.name_in(engine.name):
            return (engine_name,)
        case Schema():
            return (*resource_of(engine, entity.catalog), engine.connector.fold(entity.name))
        case Table():
            return (*resource_of(engine, entity.schema), engine.connector.fold(entity.name))
        case Column():
            return (*resource_of(engine, entity.dataset), entity.parts[0])
    raise TypeError(f"No engine lists a {type(entity).__name__}.")


async def bootstrap(
    enforcer: Enforcer, router: Router, internal_schemas: Iterable[str], *, dry_run: bool
) -> list[str]:
    """Write the policies. Returns a line for each one that was changed, or would be."""
    engine, prefix = enforcer.engine, enforcer.engine.config.options.catalog_prefix
    internal: set[tuple[str, ...]] = set(engine.client.addresses.storage_schemas)
    for *catalogs, schema in ReservedSchemas(internal_schemas, router).internal:
        if not catalogs:
            internal.add((schema,))
        elif registered := router.topology.catalogs.get(catalogs[0]):
            if name := registered.bound_as.get(engine.name):
                internal.add((name, schema))
        elif engine.has_own_catalogs and catalogs[0].startswith(prefix):
            internal.add((catalogs[0].removeprefix(prefix), schema))
    # Of the system schemas, SQL clients need only this one.
    system = [("information_schema",)]
    reservations = Reservations(system, sorted(internal), engine.config.settings.storage_users)
    return await enforcer.threads.run(enforcer.client.bootstrap, reservations, dry_run=dry_run)
