"""Creates and drops Trino catalogs for bindings, and explains why Trino refuses one."""

import asyncio
import re

from pydantic import SecretStr

from lakegraph.connectors.engine import Service
from lakegraph.connectors.hosting import (
    ENGINE_TRUST,
    BindingRequest,
    CatalogDefinition,
    CatalogProperties,
)
from lakegraph.connectors.trino.client import Denied, TrinoClient
from lakegraph.connectors.trino.formats import LAKE_FORMATS
from lakegraph.connectors.trino.information_schema import InformationSchema
from lakegraph.connectors.trino.tuning import tuned_properties
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    StatementFailed,
    Unsupported,
    outcome_of,
)
from lakegraph.sql.syntax import identifier, literal

STORAGE_CHECK_SECONDS = 20
# Trino's errors for a file that it cannot open, or for a store that has no file system.
_ABOUT_FILES = re.compile(
    r"GENERIC_INTERNAL_ERROR|DELTA_LAKE_INVALID_SCHEMA|ICEBERG_(INVALID|MISSING)_METADATA"
    r"|\w+_(FILESYSTEM_ERROR|CANNOT_OPEN_SPLIT)|HIVE_UNKNOWN_ERROR"
)
_PROPERTY = re.compile(r"[Pp]roperty '?([a-z][\w.-]*)'?( was not used)?")


class TrinoBinder:
    """Trino's implementation of `HostsCatalogs`."""

    client: TrinoClient

    async def version(self) -> int | None:
        # A distribution adds to the release, as in `476-e.1`.
        rows = await self.client.run(Service.IDENTITY, "SELECT version()")
        release = re.match(r"\d+", str(rows[0][0])) if rows else None
        return int(release[0]) if release else None

    def define_catalog(self, request: BindingRequest) -> CatalogDefinition:
        connector = request.template.connectors.get(request.table_format)
        if connector is None:
            raise Unsupported(f"Trino cannot host this catalog of {request.connection}.")
        for key, value in request.settings:
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            if isinstance(text, str) and "${" in text:
                raise BadInput(f"{key}: Trino would read ${{ as one of its own secrets.", [key])
        properties = CatalogProperties(request)
        if dict(request.settings).get("ca_file"):
            properties.require_consent(
                ENGINE_TRUST,
                "ca_file is a file of the gateway's, which Trino cannot read. "
                "Add its certificates to the trust store of Trino's Java, and",
            )
        request.template.add_properties(request.settings, properties)
        values = tuned_properties(connector, properties)
        return CatalogDefinition(connector, values, properties.variables)

    async def create_catalog(self, name: str, definition: CatalogDefinition) -> None:
        properties = ", ".join(
            f"{identifier(key)} = {literal(value)}" for key, value in definition.properties.items()
        )
        connector = _unquoted(definition.connector)
        sql = f"CREATE CATALOG {_unquoted(name)} USING {connector} WITH ({properties})"
        await _run(self.client, sql, name, definition)

    async def check_storage(self, name: str, definition: CatalogDefinition) -> None:
        """Read one row of a few tables, since listing them needs only the metastore.

        A denial, a table of another format or a slow scan proves nothing, and passes.
        """
        if definition.connector not in LAKE_FORMATS:
            return
        try:
            async with asyncio.timeout(STORAGE_CHECK_SECONDS):
                failure = await _storage_failure(self.client, name)
        except TimeoutError:
            return
        if failure:
            raise BadInput(
                f"The engine {self.client.name} lists the catalog's tables, and read none of those "
                f"that were tried ({failure}). For S3, check the connection's storage_ settings. "
                "For another store, set the property fs.hadoop.enabled, fs.gcs.enabled or "
                "fs.azure.enabled to true.",
                ["properties"],
            )

    async def drop_catalog(self, name: str) -> None:
        await _run(self.client, f"DROP CATALOG IF EXISTS {_unquoted(name)}", name)

    async def failing_catalogs(self) -> list[str]:
        sql = "SELECT catalog_name FROM system.metadata.catalogs WHERE state <> 'OPERATIONAL'"
        try:
            return [name for (name,) in await self.client.run(Service.IDENTITY, sql)]
        except Denied:
            return []
        except StatementFailed as error:
            # Trino has the column since 478.
            if error.error_name == "COLUMN_NOT_FOUND":
                return []
            raise


async def _storage_failure(client: TrinoClient, catalog: str) -> str | None:
    """Return the name of an error about files, unless one of the sampled tables can be read."""
    # They run at once, since Trino retries a file for some seconds before it gives up.
    reads = [
        asyncio.create_task(
            outcome_of(client.run(Service.IDENTITY, f"SELECT 1 FROM {table} LIMIT 1"))
        )
        for table in await InformationSchema(client, Service.IDENTITY, catalog).sample_tables()
    ]
    failure = None
    try:
        for read in asyncio.as_completed(reads):
            if not isinstance(error := await read, LakegraphError):
                return None
            if isinstance(error, StatementFailed) and _ABOUT_FILES.match(error.error_name):
                failure = error.error_name
    finally:
        for task in reads:
            task.cancel()
    return failure


def _unquoted(name: str) -> str:
    """Check a name that must go unquoted, since Trino 434 keeps the quotes as part of it."""
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        raise BadInput(
            "A catalog's name in Trino takes only a to z, _ and, after the first, digits."
        )
    return name


async def _run(
    client: TrinoClient, sql: str, name: str, definition: CatalogDefinition | None = None
) -> None:
    try:
        await client.run(Service.IDENTITY, sql, writes=True)
    except Denied:
        raise Forbidden(
            f"Trino does not let the gateway's service user {'create' if definition else 'drop'} "
            f"the catalog {name}. Its access rules must make that user the catalog's owner."
        ) from None
    except StatementFailed as error:
        raise _explain_refusal(error, name, definition) from None
    except DependencyUnavailable as error:
        # A proxy's error page can repeat the statement.
        error.cause = error.cause.partition(": b")[0]
        raise


def _explain_refusal(
    error: StatementFailed, name: str, definition: CatalogDefinition | None = None
) -> LakegraphError:
    """Turn Trino's refusal into our own error. Its text can quote a secret, and is never passed on.

    Most refusals share one error name, so only the text tells them apart.
    """
    engine, reason = str(error.details["dependency"]), error.cause
    if error.error_name.endswith("ALREADY_EXISTS"):
        return Conflict(f"The engine {engine} already has a catalog named {name}.")
    if error.error_name == "SYNTAX_ERROR":
        return BadInput(f"Trino reserves the word {name}, so no catalog can have that name.")
    if error.error_name == "NOT_SUPPORTED" and "static catalog" in reason:
        return Unsupported(
            f"The engine {engine} reads its catalogs from files. "
            "Its operator can set catalog.management=dynamic."
        )
    if definition and (refusal := _explain_definition(engine, reason, definition)):
        return refusal
    message = f"The engine {engine} failed with {error.error_name}. Its list of queries says why."
    return DependencyUnavailable(engine, message, retryable=False)


def _explain_definition(
    engine: str, reason: str, definition: CatalogDefinition
) -> LakegraphError | None:
    if "No factory for connector" in reason:
        return Unsupported(f"The engine {engine} has no {definition.connector} connector.")
    unset = [
        f"{variable} to the connection's {key}"
        for variable, key in definition.variables.items()
        if re.search(rf"\b{variable}\b", reason)
    ]
    if unset:
        return BadInput(
            f"The engine {engine} lacks a secret. "
            f"In the environment of each of its nodes, set {', and '.join(unset)}."
        )
    faults = {
        key: unused for key, unused in _PROPERTY.findall(reason) if key in definition.properties
    }
    # One bad value can leave properties unused that are sound.
    if invalid := [key for key, unused in faults.items() if not unused]:
        message = f"The engine {engine} does not accept the value of {', '.join(invalid)}."
        return BadInput(message, ["properties", invalid[0]])
    if faults:
        return BadInput(
            f"The engine {engine} has no use for {', '.join(faults)}. "
            "That may need another version of Trino, or another kind of catalog.",
            ["properties", next(iter(faults))],
        )
    if "Configuration errors" in reason:
        return BadInput(
            f"The engine {engine} does not accept these properties together. "
            "Its list of queries says why.",
            ["properties"],
        )
    return None
