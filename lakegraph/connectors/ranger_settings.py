"""The settings of the Ranger that guards an engine: `[ranger.NAME]`, or a Trino's `ranger`."""

from typing import Annotated, Literal

from pydantic import PositiveFloat, SecretStr, StringConstraints

from lakegraph.model.settings import Interval, Name, WebAddress
from lakegraph.runtime.http import WebSettings

Filled = Annotated[str, StringConstraints(min_length=1)]


class RangerSettings(WebSettings):
    url: WebAddress
    user: Filled
    password: SecretStr
    # People wait for its answers.
    timeout_seconds: PositiveFloat = 15
    # Ranger's name for the service that guards the engine.
    service: Filled = "trino"
    workspace: Name = "default"
    tags: Literal["push", "watch", "off"] = "push"
    reconcile_seconds: Interval = 300
    # Who may use the internal schemas, besides the gateway's own users.
    internal_users: tuple[Filled, ...] = ()
    # Where everyone may read the system schemas, or "*". Everyone then sees these catalogs' names,
    # so there is no default, and the bootstrap refuses to run until it is set.
    public_catalogs: tuple[Filled, ...] | None = None
    # Older policies, by name, that the bootstrap takes over or removes.
    replaced_policies: tuple[Filled, ...] = ("information-schema-reader",)
