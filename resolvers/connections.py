"""Connections, engines and catalogs, for the admins of the workspace that manages them."""

from typing import Any

import strawberry

from lakegraph.model import connections as model
from lakegraph.model.entities import TableFormat
from resolvers.connection_types import (
    CatalogRegistration,
    ConnectionProfile,
    ConnectionProvider,
    Engine,
)
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, mutation, optional, root_field
from resolvers.scalars import Json


@strawberry.input(description="A new connection. Saving it does not test it.")
class CreateConnectionInput:
    name: str = described("Lower-case letters, digits and single underscores.")
    kind: str = described("One of `connectionProviders`.")
    settings: Any = described("As its `settingsSchema` says, secrets included.", graphql_type=Json)


@strawberry.input(description="A change to a connection.")
class UpdateConnectionInput:
    name: str = described("The name of the connection to change.")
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
    connection: str = described(
        "The name of the connection through which the gateway is to reach it."
    )


@strawberry.input(description="A connection, engine or catalog to delete.")
class DeleteInput:
    name: str = described("The name of the connection, engine or catalog to delete.")


@strawberry.type(description="The result of saving a connection.")
class ConnectionProfilePayload:
    connection: model.ConnectionProfile = described(
        "The connection, as the change left it.", graphql_type=ConnectionProfile
    )


@strawberry.type(description="The result of a test. A failed test is not a GraphQL error.")
class TestConnectionPayload:
    succeeded: bool = described("It answered, and accepted the credentials.")
    detail: str = described("What answered, or why nothing did.")


@strawberry.type(description="The result of making an engine.")
class EnginePayload:
    engine: model.EngineRecord = described("With its native bindings.", graphql_type=Engine)


@strawberry.type(description="The result of deleting something.")
class DeletePayload:
    name: str = described("The name of what was deleted.")


@strawberry.input(description="A new catalog.")
class CreateCatalogInput:
    name: str = described("Its name in the tree and in URNs.")
    connection: str = described("Where its tables are.")
    table_format: TableFormat | None = optional("For a metastore: one of its `tableFormats`.")


@strawberry.input(description="Users, roles and groups, and the tables that they see and read.")
class CatalogGrantInput:
    tables: list[str] = described("Patterns of `schema.table`, or `*`.")
    users: list[str] | None = optional("The names of the users whom it applies to.")
    roles: list[str] | None = optional("The roles that it applies to, as tokens spell them.")
    groups: list[str] | None = optional("The groups that it applies to, as tokens spell them.")
    hide_columns: list[str] | None = optional("Patterns of the columns that it leaves out.")


def _grant_values(grant: CatalogGrantInput) -> dict[str, list[str]]:
    return {key: value or [] for key, value in vars(grant).items()}


@strawberry.input(description="All the grants that a catalog is to have.")
class SetCatalogGrantsInput:
    catalog: str = described("The name of a registered catalog.")
    grants: list[CatalogGrantInput] = described("A user gets the union of those that apply.")
    expected_grants: list[CatalogGrantInput] | None = optional(
        "CONFLICT unless these are the stored grants."
    )


@strawberry.type(description="The result of changing a catalog.")
class CatalogRegistrationPayload:
    registration: model.CatalogRegistration = described(
        "The catalog's registration, as the change left it.", graphql_type=CatalogRegistration
    )


@strawberry.type
class ConnectionQuery:
    @root_field(list[ConnectionProvider] | None, needs=Guard.ADMIN)
    async def connection_providers(self, info: Info) -> list[model.ConnectionProvider]:
        """The kinds of connection that are installed, in order of `kind`."""
        return await info.services.connections.profiles.providers(info.caller)

    @root_field(list[ConnectionProfile] | None, needs=Guard.ADMIN)
    async def connection_profiles(self, info: Info) -> list[model.ConnectionProfile]:
        """The connections to databases, lakes and engines, in name order."""
        return await info.services.connections.profiles.listed(info.caller)

    @root_field(list[Engine] | None, needs=Guard.ADMIN)
    async def engines(self, info: Info) -> list[model.EngineRecord]:
        """The engines that can serve catalogs, in name order."""
        return await info.services.connections.engines.listed(info.caller)

    @root_field(list[CatalogRegistration] | None, needs=Guard.ADMIN)
    async def catalog_registrations(self, info: Info) -> list[model.CatalogRegistration]:
        """The registered catalogs with their bindings, in name order."""
        return await info.services.connections.registrations.listed(info.caller)


@strawberry.type
class ConnectionMutation:
    @mutation(needs=Guard.ADMIN)
    async def create_catalog(
        self, info: Info, input: Input[CreateCatalogInput]
    ) -> CatalogRegistrationPayload:
        """Registers a connection's catalog. It is in the tree once it is bound."""
        given = (input.name, input.connection, input.table_format)
        registration = await info.services.connections.registrations.create(info.caller, *given)
        return CatalogRegistrationPayload(registration=registration)

    @mutation(needs=Guard.ADMIN)
    async def delete_catalog(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        """CONFLICT while it is bound or a target. Its annotations are kept."""
        await info.services.connections.registrations.delete(info.caller, input.name)
        return DeletePayload(name=input.name)

    @mutation(needs=Guard.ADMIN)
    async def set_catalog_grants(
        self, info: Info, input: Input[SetCatalogGrantsInput]
    ) -> CatalogRegistrationPayload:
        """Replaces the grants that a direct engine serves a catalog by."""
        grants = list(map(_grant_values, input.grants))
        given = input.expected_grants
        expected = None if given is None else list(map(_grant_values, given))
        service = info.services.connections.registrations
        registration = await service.set_grants(info.caller, input.catalog, grants, expected)
        return CatalogRegistrationPayload(registration=registration)

    @mutation(needs=Guard.ADMIN)
    async def create_connection(
        self, info: Info, input: Input[CreateConnectionInput]
    ) -> ConnectionProfilePayload:
        """Saves a connection, with its secrets encrypted."""
        given = (input.name, input.kind, input.settings)
        connection = await info.services.connections.profiles.create(info.caller, *given)
        return ConnectionProfilePayload(connection=connection)

    @mutation(needs=Guard.ADMIN)
    async def update_connection(
        self, info: Info, input: Input[UpdateConnectionInput]
    ) -> ConnectionProfilePayload:
        """Changes a connection. Its managed bindings may become OUTDATED."""
        given = (input.name, input.settings, input.expected_version)
        connection = await info.services.connections.profiles.update(info.caller, *given)
        return ConnectionProfilePayload(connection=connection)

    @mutation(needs=Guard.ADMIN)
    async def test_connection(
        self, info: Info, input: Input[TestConnectionInput]
    ) -> TestConnectionPayload:
        """Tests a connection, within the engine deadline."""
        given = (input.name, input.kind, input.settings)
        done = await info.services.connections.profiles.test(info.caller, *given)
        return TestConnectionPayload(succeeded=done.succeeded, detail=done.detail)

    @mutation(needs=Guard.ADMIN)
    async def delete_connection(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        """CONFLICT while it has an engine or a catalog."""
        await info.services.connections.profiles.delete(info.caller, input.name)
        return DeletePayload(name=input.name)

    @mutation(needs=Guard.ADMIN)
    async def create_engine(self, info: Info, input: Input[CreateEngineInput]) -> EnginePayload:
        """A database with no catalog yet also gets one, named after the engine."""
        save = info.services.connections.engines.create(info.caller, input.name, input.connection)
        return EnginePayload(engine=await save)

    @mutation(needs=Guard.ADMIN)
    async def delete_engine(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        """CONFLICT while it hosts a binding, or is a target. Its catalogs stay."""
        await info.services.connections.engines.delete(info.caller, input.name)
        return DeletePayload(name=input.name)
