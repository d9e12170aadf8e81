"""Has an engine describe tables, and saves what it says."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from lakegraph.catalog.relations import save_tables
from lakegraph.connectors.engine import RunAs, SchemaPath, Service, TableInfo
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.entities import Readability, Schema
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of, split_errors
from lakegraph.store.store import Store
from lakegraph.topology.router import Router


class Describer:
    def __init__(self, store: Store, router: Router, entity_resolver: EntityResolver) -> None:
        self._store = store
        self._router = router
        self._entity_resolver = entity_resolver

    async def refresh(
        self,
        who: RunAs,
        wanted: Mapping[Schema, Collection[str] | None],
        *,
        saves_broken: bool = True,
    ) -> dict[Schema, Outcome[list[TableInfo]]]:
        """The schemas' catalogs are all read from one engine."""
        routes = {schema: self._router.source(schema.catalog) for schema in wanted}
        engine = next(iter(routes.values())).engine
        paths = {schema: SchemaPath(route.catalog, schema.name) for schema, route in routes.items()}
        selection = {paths[schema]: names for schema, names in wanted.items()}
        shared = self._router.topology.metastores_in(engine.name)
        answer = await outcome_of(engine.client.describe_tables(who, selection, shared))
        if isinstance(answer, LakegraphError):
            return dict.fromkeys(wanted, answer)

        def rehomed(info: TableInfo) -> TableInfo:
            home = info.home and self._router.catalog_named(engine, info.home)
            return info if home == info.home else replace(info, home=home)

        outcomes = {schema: answer[path] for schema, path in paths.items()}
        described = {s: list(map(rehomed, infos)) for s, infos in split_errors(outcomes)[0].items()}
        if not saves_broken:
            described = {
                schema: [info for info in infos if info.readability is not Readability.BROKEN]
                for schema, infos in described.items()
            }
        if any(described.values()):
            by_service = who is Service.IDENTITY
            await self._store.write(
                save_tables, self._entity_resolver, described, by_service=by_service
            )
        return outcomes
