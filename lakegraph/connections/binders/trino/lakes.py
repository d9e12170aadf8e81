"""The properties of a catalog whose tables are files."""

from lakegraph.connections.binders.trino.draft import ENGINE_CREDENTIALS, Draft
from lakegraph.connections.providers.glue.settings import GlueSettings
from lakegraph.connections.providers.hive import HiveSettings
from lakegraph.connections.providers.iceberg.settings import (
    USUAL_SCOPE,
    IcebergSettings,
    UnitySettings,
)
from lakegraph.connections.providers.storage import StorageSettings
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BadInput

# The S3 client insists on a region, even of a store that has none.
ANY_REGION = "us-east-1"


def rest_catalog(draft: Draft, settings: IcebergSettings) -> None:
    """Says nothing that is Trino's default, since older versions lack some of the properties."""
    logs_in = settings.token or settings.client_id
    draft.add(
        {
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": settings.rest_url,
            "iceberg.rest-catalog.warehouse": settings.warehouse,
            "iceberg.rest-catalog.prefix": settings.prefix,
            "iceberg.rest-catalog.security": "OAUTH2" if logs_in else None,
            "iceberg.rest-catalog.oauth2.token": draft.secret("token"),
            "iceberg.security": "READ_ONLY" if isinstance(settings, UnitySettings) else None,
        }
    )
    if settings.client_id:
        _oauth_client(draft, settings, settings.client_id)
    _storage(draft, settings)


def hive_metastore(draft: Draft, settings: HiveSettings) -> None:
    _metastore(draft, for_iceberg="hive_metastore", for_others="thrift")
    draft.add({"hive.metastore.uri": f"thrift://{settings.address}"})
    _storage(draft, settings)


def glue(draft: Draft, settings: GlueSettings) -> None:
    if settings.use_ambient_credentials:
        draft.needs_consent(
            ENGINE_CREDENTIALS,
            "use_ambient_credentials: Trino would act as its own machine, and not as the "
            "gateway's. Give the connection a key, or",
        )
    _metastore(draft, for_iceberg="glue", for_others="glue")
    identity = {
        "aws-access-key": draft.secret("access_key_id"),
        "aws-secret-key": draft.secret("secret_access_key"),
        "iam-role": settings.role_arn,
        "external-id": settings.external_id,
        "sts.region": settings.role_arn and settings.region,
        "sts.endpoint": settings.sts_url,
    }
    own = {
        "region": settings.region,
        "endpoint-url": settings.url,
        "catalogid": settings.catalog_id,
    }
    draft.add({f"hive.metastore.glue.{key}": value for key, value in (own | identity).items()})
    if not settings.storage_access_key_id:
        draft.add({f"s3.{key}": value for key, value in identity.items()})
    _storage(draft, settings, settings.region)


def _oauth_client(draft: Draft, settings: IcebergSettings, client_id: str) -> None:
    if ":" in client_id:
        raise BadInput("client_id: Trino would take what follows : for the secret.", ["client_id"])
    is_usual = settings.login_url == f"{settings.rest_url}/v1/oauth/tokens"
    client = {
        "credential": f"{client_id}:{draft.secret('client_secret')}",
        "server-uri": None if is_usual else settings.login_url,
        "scope": None if settings.scope == USUAL_SCOPE else settings.scope,
    }
    draft.add({f"iceberg.rest-catalog.oauth2.{key}": value for key, value in client.items()})


def _metastore(draft: Draft, *, for_iceberg: str, for_others: str) -> None:
    if draft.binding_request.table_format is TableFormat.ICEBERG:
        draft.add({"iceberg.catalog.type": for_iceberg})
    else:
        draft.add({"hive.metastore": for_others})
    if draft.binding_request.table_format is TableFormat.HIVE:
        draft.add(
            {
                "hive.iceberg-catalog-name": draft.binding_request.siblings.get(
                    TableFormat.ICEBERG
                ),
                "hive.delta-lake-catalog-name": draft.binding_request.siblings.get(
                    TableFormat.DELTA
                ),
            }
        )


def _storage(draft: Draft, settings: StorageSettings, region: str | None = None) -> None:
    region = settings.storage_region or region
    if region or settings.storage_url or settings.storage_access_key_id:
        draft.add(
            {
                # Trino 481 renamed this, and still takes it.
                "fs.native-s3.enabled": "true",
                "s3.region": region or ANY_REGION,
                "s3.endpoint": settings.storage_url,
                "s3.path-style-access": settings.storage_url and "true",
                "s3.aws-access-key": draft.secret("storage_access_key_id"),
                "s3.aws-secret-key": draft.secret("storage_secret_access_key"),
            }
        )
