"""Finds the usual mistakes in a Trino's set-up for `doctor`, and says how to fix each."""

from collections.abc import Collection, Sequence

from lakegraph.connectors.engine import CatalogInfo, Service
from lakegraph.connectors.trino.client import Denied, TrinoClient
from lakegraph.connectors.trino.formats import LAKE_FORMATS
from lakegraph.connectors.trino.information_schema import InformationSchema
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.batches import grouped
from lakegraph.model.errors import (
    CredentialsRefused,
    LakegraphError,
    Outcome,
    StatementFailed,
    for_operator,
    outcome_of,
    split_errors,
)
from lakegraph.model.findings import Finding, Health


async def diagnose(
    client: TrinoClient,
    settings: TrinoSettings,
    catalogs: Outcome[Sequence[CatalogInfo]],
    excluded: Collection[str],
) -> list[Finding]:
    user = settings.service_user
    if isinstance(catalogs, LakegraphError):
        return [Finding(Health.FAILED, for_operator(catalogs), _remedy(catalogs, settings))]
    connectors = {name: connector for name, connector in catalogs if name not in excluded}
    if not connectors:
        remedy = f"Grant {user} access in Trino."
        return [Finding(Health.FAILED, f"{user} sees no catalogs.", remedy)]
    findings = [Finding(Health.OK, f"{settings.url} shows {user} {', '.join(sorted(connectors))}")]
    if None in connectors.values():
        remedy = f"Let {user} select from system.metadata."
        detail = "Formats and table comments cannot be read."
        findings.append(Finding(Health.WARNING, detail, remedy))

    listed, failed = split_errors(
        {
            name: await outcome_of(InformationSchema(client, Service.IDENTITY, name).schemas())
            for name in connectors
        }
    )
    for name, error in failed.items():
        remedy = "Mend the catalog in Trino, or add it to exclude_catalogs."
        findings.append(Finding(Health.FAILED, f"{name}: {for_operator(error)}", remedy))

    lakes = [name for name in listed if connectors[name] in LAKE_FORMATS]
    if denied := [name for name in lakes if await _denies_definitions(client, name)]:
        detail = f"{user} may not SHOW CREATE TABLE in {', '.join(denied)}."
        remedy = "Partition columns are unknown until it may. In Ranger, allow it `show`."
        findings.append(Finding(Health.WARNING, detail, remedy))

    declared = {name for metastore in settings.metastores for name in metastore.catalogs}
    for name in sorted(declared - {info.name for info in catalogs}):
        detail = f"metastores names the catalog {name}, which {user} does not see."
        findings.append(Finding(Health.FAILED, detail, "Correct the name, or grant access to it."))
    undeclared = sorted(set(lakes) - declared)
    for group in grouped(undeclared, lambda name: frozenset(listed[name])).values():
        if len(group) > 1:
            detail = f"{', '.join(group)} have the same schemas, and may share a metastore."
            remedy = f"If they do, add a `metastores` entry with catalogs = {group}."
            findings.append(Finding(Health.WARNING, detail, remedy))
    return findings


async def _denies_definitions(client: TrinoClient, catalog: str) -> bool:
    for table in await InformationSchema(client, Service.IDENTITY, catalog).sample_tables():
        shown = await outcome_of(client.run(Service.IDENTITY, f"SHOW CREATE TABLE {table}"))
        if not isinstance(shown, StatementFailed):
            return isinstance(shown, Denied)
    return False


def _remedy(error: LakegraphError, settings: TrinoSettings) -> str:
    if isinstance(error, CredentialsRefused):
        return "Set a service_token, service_password or service_client that Trino accepts."
    if isinstance(error, Denied):
        return f"Check that the credentials belong to {settings.service_user}, who may run queries."
    if error.details.get("dependency") == "issuer":
        return "Check the token_url, client_id and client_secret of service_client."
    if "CERTIFICATE_VERIFY_FAILED" in for_operator(error):
        return "Set ca_file to the authority that signed Trino's certificate."
    return f"Check that Trino is running at {settings.url}, and is reachable from here."
