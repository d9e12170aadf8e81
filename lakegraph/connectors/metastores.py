"""What the connectors of metastores share: HTTPS, object storage, and their Trino properties."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.contract import ConnectorSettings
from lakegraph.connectors.hosting import CatalogProperties
from lakegraph.model.entities import TableFormat
from lakegraph.model.settings import LocalPath, WebAddress
from lakegraph.runtime.http import require_confidential

Region = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")]

TRINO_CONNECTORS: Mapping[TableFormat | None, str] = {
    TableFormat.ICEBERG: "iceberg",
    TableFormat.HIVE: "hive",
    TableFormat.DELTA: "delta_lake",
}
# Trino's names for the types that Hive and Iceberg spell alike.
SCALAR_TYPES = {
    "int": "integer",
    "long": "bigint",
    "float": "real",
    "string": "varchar",
    "binary": "varbinary",
}
# What reading a table's metadata raises if that has another shape.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
# The S3 client insists on a region, even for a store that has none.
ANY_REGION = "us-east-1"


class HttpsSettings(ConnectorSettings):
    """The settings of a system that is called over HTTP."""

    ca_file: LocalPath | None = Field(
        None, description="The authorities to trust, as PEM, instead of the system's."
    )
    allow_plain_http: bool = Field(
        False, description="Lets secrets go over http, on a network that you trust."
    )

    def require_https(self, *keys: str) -> None:
        for key in keys:
            if (url := getattr(self, key)) and not self.allow_plain_http:
                require_confidential(key, url)


class StorageSettings(ConnectorSettings):
    """Where a hosting engine finds the tables' files. The gateway itself reads none."""

    storage_url: WebAddress | None = Field(
        None, description="For an engine that hosts it: an S3 store other than Amazon's."
    )
    storage_region: Region | None = Field(
        None, description="For an engine that hosts it: the region of the S3 store."
    )
    storage_access_key_id: SecretStr | None = Field(
        None, description="For an engine that hosts it: the key to the S3 store."
    )
    storage_secret_access_key: SecretStr | None = Field(
        None, description="The secret of storage_access_key_id."
    )

    @model_validator(mode="after")
    def _has_a_whole_storage_key(self) -> Self:
        if bool(self.storage_access_key_id) != bool(self.storage_secret_access_key):
            raise ValueError("storage_access_key_id and storage_secret_access_key go together")
        return self


def add_metastore(properties: CatalogProperties, *, for_iceberg: str, for_others: str) -> None:
    """Name the kind of metastore, and redirect a Hive catalog to its siblings."""
    if properties.request.table_format is TableFormat.ICEBERG:
        properties.add({"iceberg.catalog.type": for_iceberg})
    else:
        properties.add({"hive.metastore": for_others})
    if properties.request.table_format is TableFormat.HIVE:
        properties.add(
            {
                "hive.iceberg-catalog-name": properties.request.siblings.get(TableFormat.ICEBERG),
                "hive.delta-lake-catalog-name": properties.request.siblings.get(TableFormat.DELTA),
            }
        )


def add_storage(
    settings: StorageSettings, properties: CatalogProperties, region: str | None = None
) -> None:
    """Give the catalog a file system for its tables' files."""
    region = settings.storage_region or region
    if region or settings.storage_url or settings.storage_access_key_id:
        properties.add(
            {
                "fs.s3.enabled": "true",
                "s3.region": region or ANY_REGION,
                "s3.endpoint": settings.storage_url,
                "s3.path-style-access": settings.storage_url and "true",
                "s3.aws-access-key": properties.secret("storage_access_key_id"),
                "s3.aws-secret-key": properties.secret("storage_secret_access_key"),
            }
        )
        return
    # Until 458, Hadoop's file system is on and reads any store. From then on none is. Hadoop's also
    # opens the files of Trino's own nodes, so it is left for an admin to choose.
    is_chosen = any(key.startswith("fs.") for key in properties.request.properties)
    if properties.is_at_least(458) and not is_chosen:
        properties.add(
            {
                "fs.s3.enabled": "true",
                "s3.region": ANY_REGION,
                "s3.cross-region-access": "true" if properties.is_at_least(475) else None,
            }
        )
