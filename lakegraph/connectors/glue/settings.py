"""The settings of a Glue Data Catalog: which one is read, and as whom."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.metastores import HttpsSettings, Region, StorageSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import WebAddress

# By how a region's name starts. Any other partition needs `url`.
_DOMAINS = {"cn-": "amazonaws.com.cn", "eusc-": "amazonaws.eu", "": "amazonaws.com"}

CatalogId = Annotated[str, StringConstraints(pattern=r"^[0-9]{12}(:[A-Za-z0-9_./-]{1,242})?$")]
RoleArn = Annotated[str, StringConstraints(pattern=r"^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]+$")]
ExternalId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_+=,.@:/-]{2,1224}$")]


class GlueSettings(StorageSettings, HttpsSettings):
    region: Region = Field(description="The catalog's AWS region.")
    catalog_id: CatalogId | None = Field(
        None,
        description="The account that owns the catalog. Default: the caller's. "
        "Lineage events name it, so they find its tables only if this or role_arn is set.",
    )
    access_key_id: SecretStr | None = Field(None, description="The key of an IAM user.")
    secret_access_key: SecretStr | None = Field(None, description="The secret of access_key_id.")
    use_ambient_credentials: bool = Field(
        False, description="Acts as the gateway's own machine, in place of a key."
    )
    role_arn: RoleArn | None = Field(None, description="A role to assume.")
    external_id: ExternalId | None = Field(None, description="If the role's policy asks for one.")
    url: WebAddress | None = Field(None, description="Glue's address, if not the region's own.")
    sts_url: WebAddress | None = Field(
        None, description="Where the role is assumed, if not at the region's own STS."
    )

    @property
    def lineage_address(self) -> DatabaseAddress | None:
        account = self.catalog_id or (self.role_arn and self.role_arn.split(":")[4])
        return DatabaseAddress(f"arn:aws:glue:{self.region}:{account}") if account else None

    def url_of(self, service: str) -> str:
        """Return a service's URL. boto3 is always given it, so it calls only our `endpoints`."""
        domain = next(d for start, d in _DOMAINS.items() if self.region.startswith(start))
        given = self.url if service == "glue" else self.sts_url
        return given or f"https://{service}.{self.region}.{domain}"

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        if not self.url:
            yield Endpoint.of_url("region", self.url_of("glue"))
        if self.role_arn and not self.sts_url:
            yield Endpoint.of_url("role_arn", self.url_of("sts"))

    @model_validator(mode="after")
    def _has_one_identity(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("access_key_id and secret_access_key go together")
        if bool(self.access_key_id) == self.use_ambient_credentials:
            raise ValueError("set either access_key_id or use_ambient_credentials")
        if (self.external_id or self.sts_url) and not self.role_arn:
            raise ValueError("external_id and sts_url need role_arn")
        self.require_https("url", "sts_url")
        return self
