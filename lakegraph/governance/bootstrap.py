"""Has each policy engine hold the policies that keep reserved schemas reserved."""

from collections.abc import Iterable

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.governance.enforcers import Enforcer
from lakegraph.governance.policy_engine import Reservations
from lakegraph.topology.router import Router


async def bootstrap(
    enforcer: Enforcer, router: Router, internal_schemas: Iterable[str], *, dry_run: bool
) -> list[str]:
    """Write the policies. Returns a line for each one that was changed, or would be."""
    engine, prefix = enforcer.engine, enforcer.engine.config.options.catalog_prefix
    internal: set[tuple[str, ...]] = set(engine.client.addresses.own_schemas)
    for *catalogs, schema in ReservedSchemas(internal_schemas, router).internal:
        if not catalogs:
            internal.add((schema,))
        elif registered := router.topology.catalogs.get(catalogs[0]):
            internal.update(
                (name, schema) for name in [registered.bound_as.get(engine.name)] if name
            )
        elif engine.has_own_catalogs and catalogs[0].startswith(prefix):
            internal.add((catalogs[0].removeprefix(prefix), schema))
    # Of the system schemas, SQL clients need only this one.
    system = [("information_schema",)]
    reservations = Reservations(system, sorted(internal), engine.config.settings.storage_users)
    return await enforcer.threads.run(enforcer.client.bootstrap, reservations, dry_run=dry_run)
