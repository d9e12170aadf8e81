"""Connections and engines, for the admins of the workspace that manages them."""

from typing import Any

import strawberry

from lakegraph.model import connections as model
from resolvers.connection_types import ConnectionProfile, ConnectionProvider, Engine
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, optional, root_field
from resolvers.scalars import Json


@strawberry.input(description="A new connection. Saving it does not test it.")
class CreateConnectionInput:
    name: str = described("Lower-case letters, digits and single underscores.")
    kind: str = described("One of `connectionProviders`.")
    settings: Any = described("As its `settingsSchema` says, secrets included.", graphql_type=Json)


@strawberry.input(description="A change to a connection.")
class UpdateConnectionInput:
    name: str = described("The connection.")
    settings: Any = described(
        "The keys to change. Null removes a key. If a change could send the secrets "
        "elsewhere, they must be given again.",
        graphql_type=Json,
    )
    expected_version: int | None = optional("CONFLICT unless it is the stored version.")


@strawberry.input(description="A saved connection, or one that is not saved yet.")
class TestConnectionInput:
    name: str | None = optional("The name of a saved connection.")
    kind: str | None = optional("Or the kind of a new one.")
    settings: Json | None = optional("As for updating or creating it. Nothing is saved.")


@strawberry.input(description="A new engine.")
class CreateEngineInput:
    name: str = described("It may be the same as its connection's name.")
    connection: str = described("What backs it.")


@strawberry.input(description="A connection, engine or catalog to delete.")
class DeleteInput:
    name: str = described("Its name.")


@strawberry.type(description="The result of saving a connection.")
class ConnectionProfilePayload:
    connection: model.ConnectionProfile = described("As it is now.", graphql_type=ConnectionProfile)


@strawberry.type(description="The result of a test. A failed test is not a GraphQL error.")
class TestConnectionPayload:
    succeeded: bool = described("It answered, and accepted the credentials.")
    detail: str = described("What answered, or why nothing did.")


@strawberry.type(description="The result of making an engine.")
class EnginePayload:
    engine: model.EngineRecord = described("With its native bindings.", graphql_type=Engine)


@strawberry.type(description="The result of deleting something.")
class DeletePayload:
    name: str = described("What was deleted.")


@strawberry.type
class ConnectionQuery:
    @root_field(list[ConnectionProvider] | None, needs=Guard.ADMIN, description="By kind.")
    async def connection_providers(self, info: Info) -> list[model.ConnectionProvider]:
        return await info.services.connections.profiles.providers(info.caller)

    @root_field(list[ConnectionProfile] | None, needs=Guard.ADMIN, description="By name.")
    async def connection_profiles(self, info: Info) -> list[model.ConnectionProfile]:
        return await info.services.connections.profiles.listed(info.caller)

    @root_field(list[Engine] | None, needs=Guard.ADMIN, description="By name.")
    async def engines(self, info: Info) -> list[model.EngineRecord]:
        return await info.services.connections.engines.listed(info.caller)


@strawberry.type
class ConnectionMutation:
    @root_field(
        ConnectionProfilePayload | None,
        needs=Guard.ADMIN,
        description="Saves a connection, with its secrets encrypted.",
    )
    async def create_connection(
        self, info: Info, input: Input[CreateConnectionInput]
    ) -> ConnectionProfilePayload:
        given = (input.name, input.kind, input.settings)
        save = info.services.connections.profiles.create(info.caller, *given)
        return ConnectionProfilePayload(connection=await info.mutate(save))

    @root_field(
        ConnectionProfilePayload | None,
        needs=Guard.ADMIN,
        description="Changes a connection. Its managed bindings may become OUTDATED.",
    )
    async def update_connection(
        self, info: Info, input: Input[UpdateConnectionInput]
    ) -> ConnectionProfilePayload:
        given = (input.name, input.settings, input.expected_version)
        save = info.services.connections.profiles.update(info.caller, *given)
        return ConnectionProfilePayload(connection=await info.mutate(save))

    @root_field(
        TestConnectionPayload | None,
        needs=Guard.ADMIN,
        description="Tests a connection, within the engine deadline.",
    )
    async def test_connection(
        self, info: Info, input: Input[TestConnectionInput]
    ) -> TestConnectionPayload:
        given = (input.name, input.kind, input.settings)
        done = await info.mutate(info.services.connections.profiles.test(info.caller, *given))
        return TestConnectionPayload(succeeded=done.succeeded, detail=done.detail)

    @root_field(
        DeletePayload | None,
        needs=Guard.ADMIN,
        description="CONFLICT while it has an engine or a catalog.",
    )
    async def delete_connection(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        await info.mutate(info.services.connections.profiles.delete(info.caller, input.name))
        return DeletePayload(name=input.name)

    @root_field(
        EnginePayload | None,
        needs=Guard.ADMIN,
        description="A database with no catalog yet also gets one, named after the engine.",
    )
    async def create_engine(self, info: Info, input: Input[CreateEngineInput]) -> EnginePayload:
        save = info.services.connections.engines.create(info.caller, input.name, input.connection)
        return EnginePayload(engine=await info.mutate(save))

    @root_field(
        DeletePayload | None,
        needs=Guard.ADMIN,
        description="CONFLICT while it hosts a binding, or is a target. Its catalogs stay.",
    )
    async def delete_engine(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        await info.mutate(info.services.connections.engines.delete(info.caller, input.name))
        return DeletePayload(name=input.name)
