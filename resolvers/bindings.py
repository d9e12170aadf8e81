"""Catalogs in federated engines, and which binding each workspace uses."""

from typing import Annotated

import strawberry

from lakegraph.model import connections as model
from lakegraph.model.bindings import BindingMode
from resolvers.annotations import WHAT_TO_CHANGE
from resolvers.catalog import Catalog, Schema
from resolvers.connection_types import (
    Binding,
)
from resolvers.context import Info
from resolvers.fields import Guard, described, optional, root_field
from resolvers.registrations import CatalogRegistrationPayload
from resolvers.scalars import Json


@strawberry.input(description="A catalog for a federated engine to host.")
class BindCatalogInput:
    catalog: str = described("A registered one.")
    engine: str = described("A federated one.")
    name_in_engine: str | None = optional("Left out: the catalog's own.")
    mode: BindingMode = described("MANAGED, or ADOPTED.", default=BindingMode.MANAGED)
    properties: Json | None = optional("For a managed one: further connector properties, as text.")


@strawberry.input(description="A binding to remove.")
class UnbindCatalogInput:
    catalog: str = described("Its catalog.")
    engine: str = described("Its engine.")
    forget: bool = described("Drops nothing, as for an engine that is gone.", default=False)


@strawberry.input(description="A managed binding to make anew.")
class RepairBindingInput:
    catalog: str = described("Its catalog.")
    engine: str = described("Its engine.")
    properties: Json | None = optional("Left out: those that it has.")


@strawberry.input(description="How a workspace is to have a catalog.")
class SetTargetInput:
    catalog: str = described("The catalog.")
    workspace: str | None = optional("Left out: yours.")
    engine: str | None = optional("That of the binding. Left out: the present or the only one.")
    schema: str | None = optional("Where its people start.")
    is_default: bool = described("`landing` then prefers it.", default=False)


@strawberry.input(description="A catalog that a workspace is to lose.")
class RemoveTargetInput:
    catalog: str = described("The catalog.")
    workspace: str | None = optional("Left out: yours.")


@strawberry.type(description="The result of binding a catalog.")
class BindingPayload:
    binding: model.BindingRecord = described("As it is now.", graphql_type=Binding)


@strawberry.type(description="The result of changing a target.")
class TargetPayload:
    catalog: str = described("The catalog's name.")
    workspace: str = described("Whose target it is, or was.")


@strawberry.type(description="A catalog, as your workspace reaches it.")
class Target:
    catalog: Catalog = described("The catalog.")
    engine: str = described("It decides what you see there, and runs your previews.")
    name_in_engine: str = described("What SQL calls the catalog there.")
    schema: Schema | None = described("Where to start, if one is set and you see it.")
    is_default: bool = described("At most one of a workspace's is.")


@strawberry.type
class TargetQuery:
    @root_field(
        list[Target] | None, needs=Guard.SIGHT, description="For each catalog that you see."
    )
    async def targets(self, info: Info) -> list[model.WorkspaceTarget]:
        return await info.context.services.connections.targets.own(info.context.caller)


@strawberry.type
class BindingMutation:
    @root_field(
        BindingPayload | None,
        needs=Guard.ADMIN,
        description="Binds a catalog, and lists its schemas there. If that fails, it is undone.",
    )
    async def bind_catalog(
        self, info: Info, input: Annotated[BindCatalogInput, WHAT_TO_CHANGE]
    ) -> BindingPayload:
        context = info.context
        given = (input.catalog, input.engine, input.name_in_engine, input.mode, input.properties)
        bind = context.services.connections.bindings.bind(context.caller, *given)
        return BindingPayload(binding=await context.written(bind))

    @root_field(
        CatalogRegistrationPayload | None,
        needs=Guard.ADMIN,
        description="Drops a managed catalog, and never an adopted one. CONFLICT for a target.",
    )
    async def unbind_catalog(
        self, info: Info, input: Annotated[UnbindCatalogInput, WHAT_TO_CHANGE]
    ) -> CatalogRegistrationPayload:
        context = info.context
        given = (input.catalog, input.engine)
        unbind = context.services.connections.bindings.unbind(
            context.caller, *given, forget=input.forget
        )
        return CatalogRegistrationPayload(registration=await context.written(unbind))

    @root_field(
        BindingPayload | None,
        needs=Guard.ADMIN,
        description="Drops a managed catalog in its engine, and creates it again.",
    )
    async def repair_binding(
        self, info: Info, input: Annotated[RepairBindingInput, WHAT_TO_CHANGE]
    ) -> BindingPayload:
        context = info.context
        given = (input.catalog, input.engine, input.properties)
        repair = context.services.connections.bindings.repair(context.caller, *given)
        return BindingPayload(binding=await context.written(repair))

    @root_field(
        TargetPayload | None,
        needs=Guard.ADMIN,
        description="Grants a workspace a catalog through one binding, in place of any other.",
    )
    async def set_target(
        self, info: Info, input: Annotated[SetTargetInput, WHAT_TO_CHANGE]
    ) -> TargetPayload:
        context = info.context
        workspace = context.caller.workspace if input.workspace is None else input.workspace
        given = (input.catalog, workspace, input.engine, input.schema)
        await context.written(
            context.services.connections.targets.set(
                context.caller, *given, is_default=input.is_default
            )
        )
        return TargetPayload(catalog=input.catalog, workspace=workspace)

    @root_field(
        TargetPayload | None,
        needs=Guard.ADMIN,
        description="Takes a registered catalog from a workspace.",
    )
    async def remove_target(
        self, info: Info, input: Annotated[RemoveTargetInput, WHAT_TO_CHANGE]
    ) -> TargetPayload:
        context = info.context
        workspace = context.caller.workspace if input.workspace is None else input.workspace
        await context.written(
            context.services.connections.targets.remove(context.caller, input.catalog, workspace)
        )
        return TargetPayload(catalog=input.catalog, workspace=workspace)
