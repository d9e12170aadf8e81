"""The connector for catalogs that speak Iceberg's REST protocol."""

from dataclasses import replace

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.hosting import CatalogProperties, TrinoCatalog
from lakegraph.connectors.iceberg.client import IcebergClient
from lakegraph.connectors.iceberg.settings import (
    USUAL_SCOPE,
    IcebergSettings,
    LakekeeperSettings,
    NessieSettings,
    PolarisSettings,
    UnitySettings,
)
from lakegraph.connectors.metastores import add_storage
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BadInput


def _add_trino_properties(settings: IcebergSettings, properties: CatalogProperties) -> None:
    # Trino's defaults are left out, since older versions lack some of these properties.
    logs_in = settings.token or settings.client_id
    properties.add(
        {
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": settings.rest_url,
            "iceberg.rest-catalog.warehouse": settings.warehouse,
            "iceberg.rest-catalog.prefix": settings.prefix,
            "iceberg.rest-catalog.security": "OAUTH2" if logs_in else None,
            "iceberg.rest-catalog.oauth2.token": properties.secret("token"),
            "iceberg.security": "READ_ONLY" if isinstance(settings, UnitySettings) else None,
        }
    )
    if settings.client_id:
        _add_oauth_client(settings, properties, settings.client_id)
    add_storage(settings, properties)


def _add_oauth_client(
    settings: IcebergSettings, properties: CatalogProperties, client_id: str
) -> None:
    if ":" in client_id:
        raise BadInput("client_id: Trino would take what follows : for the secret.", ["client_id"])
    is_usual = settings.login_url == f"{settings.rest_url}/v1/oauth/tokens"
    client = {
        "credential": f"{client_id}:{properties.secret('client_secret')}",
        "server-uri": None if is_usual else settings.login_url,
        "scope": None if settings.scope == USUAL_SCOPE else settings.scope,
        # Trino renews a token by exchanging it, which a catalog's own endpoint takes and issuers
        # such as Keycloak refuse. Without the exchange it logs in again.
        "token-exchange-enabled": "false" if properties.is_at_least(479) and not is_usual else None,
    }
    properties.add({f"iceberg.rest-catalog.oauth2.{key}": value for key, value in client.items()})


ICEBERG = Connector(
    kind="iceberg",
    title="Iceberg REST catalog",
    platform="iceberg",
    settings=IcebergSettings,
    role=ProviderRole.METADATA,
    connect=IcebergClient,
    dialect="trino",
    trino=TrinoCatalog(
        dict.fromkeys([None, TableFormat.ICEBERG], "iceberg"), _add_trino_properties
    ),
    tested_against=TestedAgainst.REAL,
)
_FLAVOUR = replace(ICEBERG, tested_against=TestedAgainst.DOUBLE)
POLARIS = replace(_FLAVOUR, kind="polaris", title="Apache Polaris", settings=PolarisSettings)
NESSIE = replace(_FLAVOUR, kind="nessie", title="Nessie", settings=NessieSettings)
LAKEKEEPER = replace(_FLAVOUR, kind="lakekeeper", title="Lakekeeper", settings=LakekeeperSettings)
UNITY = replace(
    _FLAVOUR, kind="unity", title="Unity Catalog", settings=UnitySettings, is_read_only=True
)
