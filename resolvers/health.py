"""The health of the systems that the gateway depends on."""

from datetime import datetime

import strawberry

from lakegraph.operations import health as model
from lakegraph.operations.health import DependencyKind
from loaders.connections import DetailsByHealthLoader
from resolvers.context import Info
from resolvers.enums import publish
from resolvers.fields import Guard, batched_field, described, root_field

publish(
    DependencyKind,
    "What a dependency is for.",
    STORE="The gateway's database. Nothing is served without it.",
    CACHE="Redis or Valkey. Without it the gateway is only slower.",
    ISSUER="It publishes the keys that tokens are checked with.",
    ENGINE="It decides what you see, and reads tables.",
    POLICY_ENGINE="Ranger, for permissions and governed tags.",
    WRITE_BACK="The source that your workspace's edits are written to.",
)


@strawberry.type(description="A dependency's address, version and last problem.")
class DependencyDetails:
    endpoint: str | None = described("From the config file, without credentials.")
    version: str | None = described("Null if it reports none.")
    problem: str | None = described("Why it counts as down.")


@strawberry.type(description="A dependency's health, as seen from the replica that serves you.")
class DependencyHealth:
    kind: DependencyKind = described("What it is for.")
    name: str = described("Its name in the configuration.")
    is_up: bool = described("It answered the gateway's own probe in time.")
    checked_at: datetime = described("A probe's answer is kept for a few seconds.")
    details: DependencyDetails | None = batched_field(
        DetailsByHealthLoader,
        needs=Guard.ADMIN,
        description="For the workspace that manages connections.",
    )


@strawberry.type
class HealthQuery:
    @root_field(list[DependencyHealth] | None, needs=Guard.VISIBLE)
    async def dependencies(self, info: Info) -> list[model.DependencyHealth]:
        """What your workspace depends on. Sources have their own `health`."""
        return await info.services.health.of_all(info.caller)
