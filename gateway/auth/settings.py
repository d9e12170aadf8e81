"""The `[auth]` section."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lakegraph.model.settings import ConfidentialAddress, LocalPath, Settings

# Never `none`, and never HMAC: with a public key as its secret, anyone could sign.
Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]

# Each role, with the groups and roles of a token that give it.
RoleMapping = dict[str, tuple[str, ...]]


class AuthSettings(Settings):
    issuer: ConfidentialAddress | None = None
    audience: str | None = None
    client_id: str | None = None
    client_scope: str = "openid profile"
    client_origins: tuple[ConfidentialAddress, ...] = ()
    algorithms: tuple[Algorithm, ...] = Field(("RS256", "PS256", "ES256"), min_length=1)
    ca_file: LocalPath | None = None
    timeout_seconds: PositiveFloat = 10
    keys_ttl_seconds: PositiveFloat = 300
    keys_refetch_seconds: NonNegativeFloat = 10
    user_claim: str = "preferred_username"
    roles_claim: str = "realm_access.roles"
    groups_claim: str = "groups"
    workspace_claim: str | None = None
    roles: RoleMapping = Field(default_factory=dict)
    key_file: LocalPath = Path("lakegraph.key")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.issuer and not self.audience:
            raise ValueError("an issuer needs an audience, or any of its tokens would be let in")
        if self.audience and not self.issuer:
            raise ValueError("an audience needs an issuer")
        if self.ca_file and not self.ca_file.is_file():
            raise ValueError(f"ca_file: there is no file {self.ca_file}")
        return self
