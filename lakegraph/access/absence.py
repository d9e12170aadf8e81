"""Asks the service identity whether tables exist. A caller is only ever told that one does not."""

from collections.abc import Collection

from lakegraph.connectors.engine import Service
from lakegraph.model.errors import unwrap
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import CONTAINERS
from lakegraph.topology.router import Route, Router


async def may_exist(
    store: Store, router: Router, workspace: str, wanted: Collection[TablePath], seconds: float
) -> set[str]:
    """Return the folded path of each table in the schemas that `wanted` names.

    In a catalog that the workspace lacks, every wanted table counts as existing. Otherwise the
    workspace's admins could probe for names.
    """
    known = (await store.cached(CONTAINERS, [None]))[None].catalogs
    names = {path.catalog.lower() for path in wanted}
    registered = [c for c in known if c.connection and c.name in names]
    inaccessible = {c.name for c in registered if not router.serving(workspace, c)}
    routes = [(c.name, router.source(c)) for c in registered if c.name not in inaccessible]
    for engine in router.discovering:
        hosted = await engine.within(seconds, engine.client.list_catalogs(Service.IDENTITY))
        for name_in_engine in hosted:
            name = engine.catalog_name(name_in_engine)
            if name.lower() not in names or router.topology.bound(engine.name, name_in_engine):
                continue
            if engine.is_granted_to(workspace):
                routes.append((name, Route(engine, name_in_engine)))
            else:
                inaccessible.add(name.lower())
    schemas = {folded_path(path[:2]) for path in wanted}
    listed = {folded_path(path) for path in wanted if path.catalog.lower() in inaccessible}
    for name, route in routes:
        listed |= await route.engine.within(seconds, _list_tables(name, route, schemas))
    return listed


async def _list_tables(name: str, route: Route, wanted: Collection[str]) -> set[str]:
    client = route.engine.client
    schemas = await client.list_schemas(Service.IDENTITY, route.catalog)
    schemas = [schema for schema in schemas if folded_path([name, schema]) in wanted]
    tables = await client.list_tables(Service.IDENTITY, route.catalog, schemas)
    return {folded_path([name, s, t]) for s in schemas for t in unwrap(tables[s])}
