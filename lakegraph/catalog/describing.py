"""Has an engine describe tables, and saves what it says."""

from collections.abc import Collection, Mapping

from lakegraph.catalog.relations import save_tables
from lakegraph.engines.contract import Asker, SchemaPath, Service, TableInfo
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.identity.derivation import Derivation
from lakegraph.model.entities import Schema
from lakegraph.model.errors import LakegraphError, Outcome, apart, outcome_of
from lakegraph.store.store import Store


class Describer:
    def __init__(self, store: Store, derivation: Derivation) -> None:
        self._store = store
        self._derivation = derivation

    async def refresh(
        self, engine: ConfiguredEngine, who: Asker, wanted: Mapping[Schema, Collection[str] | None]
    ) -> dict[Schema, Outcome[list[TableInfo]]]:
        paths = {
            schema: SchemaPath(schema.catalog.name_in_engine, schema.name) for schema in wanted
        }
        scope = {paths[schema]: names for schema, names in wanted.items()}
        answer = await outcome_of(engine.client.describe_tables(who, scope))
        if isinstance(answer, LakegraphError):
            return dict.fromkeys(wanted, answer)
        outcomes = {schema: answer[path] for schema, path in paths.items()}
        described, _ = apart(outcomes)
        if any(described.values()):
            by_service = who is Service.IDENTITY
            await self._store.write(
                save_tables, self._derivation, engine, described, by_service=by_service
            )
        return outcomes
