"""API keys: a user's own, and those of the workspace's machines."""

from datetime import datetime

import strawberry

from lakegraph.model import workspace as model
from lakegraph.workspaces.keys import KeyRequest
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, mutation, optional, root_field


@strawberry.type(description="An API key, which is sent in the place of a token.")
class ApiKey:
    name: str = described("Unique among its owner's keys, or among the machines'.")
    owner: str | None = described("The user whose personal key it is. Null for a machine's.")
    user: str | None = described("Whom it reads as. Null if it can only send lineage.")
    roles: list[str] = described("The roles that a request with this key has, in name order.")
    groups: list[str] = described("For a personal key, those that its owner had when making it.")
    created_by: str = described("Who made it.")
    created_at: datetime = described("When it was made.")
    expires_at: datetime | None = described("Null if it lasts until it is revoked.")
    last_used_at: datetime | None = described("To within a minute. Null if it was never used.")


@strawberry.input(description="A key to make.")
class CreateKeyInput:
    name: str = described("Letters, digits, `_`, `.` and `-`.")
    roles: list[str] | None = optional(
        "For a personal key, some of your own. For a machine's, `ingester`. Left out: none."
    )
    expires_at: datetime | None = optional("A personal key needs one, within `personal_key_days`.")
    personal: bool = described(
        "A personal key reads as you. Any other reads as nobody, and needs an admin.", default=True
    )


@strawberry.input(description="A key to revoke.")
class RevokeKeyInput:
    name: str = described("The key's name, as in `keys`.")
    owner: str | None = optional("For an admin: whose personal key, where several have that name.")


@strawberry.type(description="A key that was just made.")
class CreateKeyPayload:
    key: ApiKey = described("What is stored of it.")
    secret: str = described("Send it as `Authorization: Bearer SECRET`. It is never shown again.")


@strawberry.type(description="The result of revoking a key.")
class RevokeKeyPayload:
    key: model.ApiKey = described("The key that no longer works.", graphql_type=ApiKey)


@strawberry.type
class KeyQuery:
    @root_field(list[ApiKey] | None, needs=Guard.VISIBLE)
    async def keys(self, info: Info) -> list[model.ApiKey]:
        """Your personal keys or, for an admin, all of the workspace's. By owner and name."""
        return await info.services.workspaces.keys.listed(info.caller)


@strawberry.type
class KeyMutation:
    @mutation(CreateKeyPayload, needs=Guard.VISIBLE)
    async def create_key(self, info: Info, input: Input[CreateKeyInput]) -> model.NewKey:
        """Makes an API key, which never sees more than you do. A key cannot make one."""
        request = KeyRequest(
            input.name, input.roles or (), input.expires_at, is_personal=input.personal
        )
        return await info.services.workspaces.keys.create(info.caller, request)

    @mutation(needs=Guard.VISIBLE)
    async def revoke_key(self, info: Info, input: Input[RevokeKeyInput]) -> RevokeKeyPayload:
        """Revokes one of the keys in `keys`. Every server refuses it from its next request."""
        service = info.services.workspaces.keys
        return RevokeKeyPayload(key=await service.revoke(info.caller, input.name, input.owner))
