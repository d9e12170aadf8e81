"""The connector for the AWS Glue Data Catalog."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.glue.client import GlueClient
from lakegraph.connectors.glue.settings import GlueSettings
from lakegraph.connectors.hosting import ENGINE_CREDENTIALS, CatalogProperties, TrinoCatalog
from lakegraph.connectors.metastores import TRINO_CONNECTORS, add_metastore, add_storage
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import TableFormat


def _add_trino_properties(settings: GlueSettings, properties: CatalogProperties) -> None:
    if settings.use_ambient_credentials:
        properties.require_consent(
            ENGINE_CREDENTIALS,
            "use_ambient_credentials: Trino would act as its own machine, and not as the "
            "gateway's. Give the connection a key, or",
        )
    add_metastore(properties, for_iceberg="glue", for_others="glue")
    identity = {
        "aws-access-key": properties.secret("access_key_id"),
        "aws-secret-key": properties.secret("secret_access_key"),
        "iam-role": settings.role_arn,
        "external-id": settings.external_id,
        "sts.region": settings.role_arn and settings.region,
        "sts.endpoint": settings.sts_url,
    }
    location = {
        "region": settings.region,
        "endpoint-url": settings.url,
        "catalogid": settings.catalog_id,
    }
    properties.add(
        {f"hive.metastore.glue.{key}": value for key, value in (location | identity).items()}
    )
    if not settings.storage_access_key_id:
        properties.add({f"s3.{key}": value for key, value in identity.items()})
        if settings.role_arn and properties.is_at_least(483):
            properties.add({"s3.auth-type": "IAM_ROLE"})
    add_storage(settings, properties, settings.region)


GLUE = Connector(
    kind="glue",
    title="AWS Glue Data Catalog",
    platform="glue",
    settings=GlueSettings,
    role=ProviderRole.METADATA,
    connect=GlueClient,
    drivers=["boto3"],
    extra="glue",
    dialect="trino",
    table_formats=(TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA),
    trino=TrinoCatalog(TRINO_CONNECTORS, _add_trino_properties),
    tested_against=TestedAgainst.DOUBLE,
)
