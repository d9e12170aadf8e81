"""Connections' catalogs, and the grants that direct engines serve them by."""

import strawberry

from lakegraph.model import connections as model
from lakegraph.model.entities import TableFormat
from resolvers.connection_types import CatalogRegistration
from resolvers.connections import DeleteInput, DeletePayload
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, optional, root_field


@strawberry.input(description="A new catalog.")
class CreateCatalogInput:
    name: str = described("Its name in the tree and in URNs.")
    connection: str = described("Where its tables are.")
    table_format: TableFormat | None = optional("For a metastore: one of its `tableFormats`.")


@strawberry.input(description="Users, roles and groups, and the tables that they see and read.")
class CatalogGrantInput:
    tables: list[str] = described("Patterns of `schema.table`, or `*`.")
    users: list[str] | None = optional("By name.")
    roles: list[str] | None = optional("As in their tokens.")
    groups: list[str] | None = optional("As in their tokens.")
    hide_columns: list[str] | None = optional("Patterns of the columns that it leaves out.")


@strawberry.input(description="All the grants that a catalog is to have.")
class SetCatalogGrantsInput:
    catalog: str = described("The name of a registered catalog.")
    grants: list[CatalogGrantInput] = described("A user gets the union of those that apply.")


@strawberry.type(description="The result of changing a catalog.")
class CatalogRegistrationPayload:
    registration: model.CatalogRegistration = described(
        "As it is now.", graphql_type=CatalogRegistration
    )


@strawberry.type
class RegistrationQuery:
    @root_field(list[CatalogRegistration] | None, needs=Guard.ADMIN, description="By name.")
    async def catalog_registrations(self, info: Info) -> list[model.CatalogRegistration]:
        return await info.services.connections.registrations.listed(info.caller)


@strawberry.type
class RegistrationMutation:
    @root_field(
        CatalogRegistrationPayload | None,
        needs=Guard.ADMIN,
        description="Registers a connection's catalog. It is in the tree once it is bound.",
    )
    async def create_catalog(
        self, info: Info, input: Input[CreateCatalogInput]
    ) -> CatalogRegistrationPayload:
        given = (input.name, input.connection, input.table_format)
        save = info.services.connections.registrations.create(info.caller, *given)
        return CatalogRegistrationPayload(registration=await info.mutate(save))

    @root_field(
        DeletePayload | None,
        needs=Guard.ADMIN,
        description="CONFLICT while it is bound or a target. Its annotations are kept.",
    )
    async def delete_catalog(self, info: Info, input: Input[DeleteInput]) -> DeletePayload:
        await info.mutate(info.services.connections.registrations.delete(info.caller, input.name))
        return DeletePayload(name=input.name)

    @root_field(
        CatalogRegistrationPayload | None,
        needs=Guard.ADMIN,
        description="Replaces the grants that a direct engine serves a catalog by.",
    )
    async def set_catalog_grants(
        self, info: Info, input: Input[SetCatalogGrantsInput]
    ) -> CatalogRegistrationPayload:
        grants = [{key: value or [] for key, value in vars(each).items()} for each in input.grants]
        save = info.services.connections.registrations.set_grants(
            info.caller, input.catalog, grants
        )
        return CatalogRegistrationPayload(registration=await info.mutate(save))
