"""Which connector hosts what, and the statements that add and remove a catalog."""

import re
from collections.abc import Callable
from typing import Any

from lakegraph.connections.binders.contract import Binder, BindingRequest, Blueprint
from lakegraph.connections.binders.trino import lakes
from lakegraph.connections.binders.trino.databases import JDBC_URLS, database
from lakegraph.connections.binders.trino.draft import ENGINE_TRUST, Draft
from lakegraph.connections.binders.trino.refusals import explained
from lakegraph.connections.binders.trino.tuning import tuning
from lakegraph.engines.contract import Service
from lakegraph.engines.trino.client import Denied
from lakegraph.engines.trino.engine import TrinoEngine
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import (
    BadInput,
    DependencyUnavailable,
    Forbidden,
    StatementFailed,
    Unsupported,
)
from lakegraph.sql.quoting import identifier, literal

_REST_CATALOGS = ("iceberg", "polaris", "nessie", "lakekeeper", "unity")
_PROJECTIONS: dict[str, Callable[[Draft, Any], None]] = {
    **dict.fromkeys(JDBC_URLS, database),
    **dict.fromkeys(_REST_CATALOGS, lakes.rest_catalog),
    "hive": lakes.hive_metastore,
    "glue": lakes.glue,
}
_CONNECTORS: dict[tuple[str, TableFormat | None], str] = {
    **{(provider, None): provider for provider in JDBC_URLS},
    **{(p, wanted): "iceberg" for p in _REST_CATALOGS for wanted in (None, TableFormat.ICEBERG)},
    **{(p, TableFormat.ICEBERG): "iceberg" for p in ("hive", "glue")},
    **{(p, TableFormat.HIVE): "hive" for p in ("hive", "glue")},
    **{(p, TableFormat.DELTA): "delta_lake" for p in ("hive", "glue")},
}


class TrinoBinder:
    def connector(self, provider: str, table_format: TableFormat | None) -> str | None:
        return _CONNECTORS.get((provider, table_format))

    def blueprint(self, binding_request: BindingRequest) -> Blueprint:
        connector = self.connector(binding_request.provider, binding_request.table_format)
        if connector is None:
            raise Unsupported(
                f"Trino cannot host this catalog of a {binding_request.provider} connection."
            )
        draft = Draft(binding_request)
        if dict(binding_request.settings).get("ca_file"):
            draft.needs_consent(
                ENGINE_TRUST,
                "ca_file is a file of the gateway's, which Trino cannot read. "
                "Add its certificates to the trust store of Trino's Java, and",
            )
        _PROJECTIONS[binding_request.provider](draft, binding_request.settings)
        added = tuning(connector, binding_request.properties, draft.properties)
        return Blueprint(connector, draft.properties | added, draft.variables)

    async def create(self, engine: TrinoEngine, name: str, blueprint: Blueprint) -> None:
        properties = ", ".join(
            f"{identifier(key)} = {literal(value)}" for key, value in blueprint.properties.items()
        )
        sql = f"CREATE CATALOG {_bare(name)} USING {_bare(blueprint.connector)} WITH ({properties})"
        await _run(engine, sql, name, blueprint)

    async def drop(self, engine: TrinoEngine, name: str) -> None:
        await _run(engine, f"DROP CATALOG IF EXISTS {_bare(name)}", name)


def _bare(name: str) -> str:
    """In these two statements Trino 434 keeps the quotes of a name, as part of that name."""
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        raise BadInput(
            "A catalog's name in Trino takes only a to z, _ and, after the first, digits."
        )
    return name


async def _run(
    engine: TrinoEngine, sql: str, name: str, blueprint: Blueprint | None = None
) -> None:
    try:
        await engine.client.run(Service.IDENTITY, sql, writes=True)
    except Denied:
        raise Forbidden(
            f"Trino does not let the gateway's service user {'create' if blueprint else 'drop'} "
            f"the catalog {name}. Its access rules must make that user the catalog's owner."
        ) from None
    except StatementFailed as error:
        raise explained(error, name, blueprint) from None
    except DependencyUnavailable as error:
        # A proxy's error page can repeat the statement.
        error.cause = error.cause.partition(": b")[0]
        raise


BINDER: Binder = TrinoBinder()
