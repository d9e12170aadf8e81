"""Connections and engines, for the admins of the workspace that manages them."""

from typing import Annotated, Any

import strawberry

from lakegraph.model import connections as model
from resolvers.annotations import WHAT_TO_CHANGE
from resolvers.connection_types import (
    ConnectionProfile,
    ConnectionProvider,
    Engine,
)
from resolvers.context import Info
from resolvers.fields import Guard, described, optional, root_field
from resolvers.scalars import Json


@strawberry.input(description="A new connection. Saving it does not reach it.")
class CreateConnectionInput:
    name: str = described("Lower-case letters, digits and single underscores.")
    kind: str = described("One of `connectionProviders`.")
    settings: Any = described("As its `settingsSchema` says, secrets included.", graphql_type=Json)


@strawberry.input(description="A change to a connection.")
class UpdateConnectionInput:
    name: str = described("The connection.")
    settings: Any = described(
        "The keys to change. A null takes one out. The secrets must be given again if a key "
        "changes that could send them elsewhere.",
        graphql_type=Json,
    )
    expected_version: int | None = optional("CONFLICT if it is at another.")


@strawberry.input(description="A saved connection, or one that is not saved yet.")
class TestConnectionInput:
    name: str | None = optional("A saved one.")
    kind: str | None = optional("Or the kind of a new one.")
    settings: Json | None = optional("As for updating or creating it. Nothing is saved.")


@strawberry.input(description="A new engine.")
class CreateEngineInput:
    name: str = described("It may be its connection's.")
    connection: str = described("What backs it.")


@strawberry.input(description="A connection, engine or catalog to delete.")
class DeleteInput:
    name: str = described("Its name.")


@strawberry.type(description="The result of saving a connection.")
class ConnectionProfilePayload:
    connection: model.ConnectionProfile = described("As it is now.", graphql_type=ConnectionProfile)


@strawberry.type(description="The result of a test. One that fails is no error.")
class TestConnectionPayload:
    succeeded: bool = described("It answered, and took the credentials.")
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
        return await info.context.services.connections.profiles.providers(info.context.caller)

    @root_field(list[ConnectionProfile] | None, needs=Guard.ADMIN, description="By name.")
    async def connection_profiles(self, info: Info) -> list[model.ConnectionProfile]:
        return await info.context.services.connections.profiles.listed(info.context.caller)

    @root_field(list[Engine] | None, needs=Guard.ADMIN, description="By name.")
    async def engines(self, info: Info) -> list[model.EngineRecord]:
        return await info.context.services.connections.engines.listed(info.context.caller)


@strawberry.type
class ConnectionMutation:
    @root_field(
        ConnectionProfilePayload | None,
        needs=Guard.ADMIN,
        description="Saves a connection, with its secrets sealed.",
    )
    async def create_connection(
        self, info: Info, input: Annotated[CreateConnectionInput, WHAT_TO_CHANGE]
    ) -> ConnectionProfilePayload:
        context = info.context
        given = (input.name, input.kind, input.settings)
        save = context.services.connections.profiles.create(context.caller, *given)
        return ConnectionProfilePayload(connection=await context.written(save))

    @root_field(
        ConnectionProfilePayload | None,
        needs=Guard.ADMIN,
        description="Changes a connection. Its managed bindings may become OUTDATED.",
    )
    async def update_connection(
        self, info: Info, input: Annotated[UpdateConnectionInput, WHAT_TO_CHANGE]
    ) -> ConnectionProfilePayload:
        context = info.context
        given = (input.name, input.settings, input.expected_version)
        save = context.services.connections.profiles.update(context.caller, *given)
        return ConnectionProfilePayload(connection=await context.written(save))

    @root_field(
        TestConnectionPayload | None,
        needs=Guard.ADMIN,
        description="Reaches a connection, within the engine deadline.",
    )
    async def test_connection(
        self, info: Info, input: Annotated[TestConnectionInput, WHAT_TO_CHANGE]
    ) -> TestConnectionPayload:
        context = info.context
        given = (input.name, input.kind, input.settings)
        done = await context.written(
            context.services.connections.profiles.test(context.caller, *given)
        )
        return TestConnectionPayload(succeeded=done.succeeded, detail=done.detail)

    @root_field(
        DeletePayload | None,
        needs=Guard.ADMIN,
        description="CONFLICT while it has an engine or a catalog.",
    )
    async def delete_connection(
        self, info: Info, input: Annotated[DeleteInput, WHAT_TO_CHANGE]
    ) -> DeletePayload:
        context = info.context
        await context.written(
            context.services.connections.profiles.delete(context.caller, input.name)
        )
        return DeletePayload(name=input.name)

    @root_field(
        EnginePayload | None,
        needs=Guard.ADMIN,
        description="A database with no catalog yet also gets one, named after the engine.",
    )
    async def create_engine(
        self, info: Info, input: Annotated[CreateEngineInput, WHAT_TO_CHANGE]
    ) -> EnginePayload:
        context = info.context
        save = context.services.connections.engines.create(
            context.caller, input.name, input.connection
        )
        return EnginePayload(engine=await context.written(save))

    @root_field(
        DeletePayload | None,
        needs=Guard.ADMIN,
        description="CONFLICT while it hosts a binding, or is a target. Its catalogs stay.",
    )
    async def delete_engine(
        self, info: Info, input: Annotated[DeleteInput, WHAT_TO_CHANGE]
    ) -> DeletePayload:
        context = info.context
        await context.written(
            context.services.connections.engines.delete(context.caller, input.name)
        )
        return DeletePayload(name=input.name)
