"""Catalogs in federated engines, and which binding each workspace uses."""

import strawberry

from lakegraph.model import connections as model
from lakegraph.model.entities import BindingMode
from resolvers.catalog import Catalog, Schema
from resolvers.connection_types import Binding
from resolvers.connections import CatalogRegistrationPayload
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, mutation, optional, root_field
from resolvers.scalars import Json


@strawberry.input(description="A catalog for a federated engine to host.")
class BindCatalogInput:
    catalog: str = described("The name of a registered catalog.")
    engine: str = described("The name of a federated engine.")
    name_in_engine: str | None = optional("Defaults to the catalog's name.")
    mode: BindingMode = described("MANAGED, or ADOPTED.", default=BindingMode.MANAGED)
    properties: Json | None = optional("For a managed binding: more connector properties, as text.")


@strawberry.input(description="A binding to remove.")
class UnbindCatalogInput:
    catalog: str = described("The name of the bound catalog.")
    engine: str = described("The name of the engine to take it out of.")
    forget: bool = described(
        "Skips the drop in the engine, such as one that is gone.", default=False
    )


@strawberry.input(description="A managed binding to create again.")
class RepairBindingInput:
    catalog: str = described("The name of the bound catalog.")
    engine: str = described("The name of the engine to create it in.")
    properties: Json | None = optional("Defaults to its current properties.")


@strawberry.input(description="The binding through which a workspace is to reach a catalog.")
class SetTargetInput:
    catalog: str = described("The name of a registered catalog.")
    workspace: str | None = optional("Defaults to your workspace.")
    engine: str | None = optional("The binding's engine. Defaults to the current or only one.")
    schema: str | None = optional("The schema that the workspace's users start in.")
    is_default: bool = described("Makes `landing` prefer this catalog.", default=False)


@strawberry.input(description="A catalog that a workspace is to lose.")
class RemoveTargetInput:
    catalog: str = described("The name of a registered catalog.")
    workspace: str | None = optional("Defaults to your workspace.")


@strawberry.type(description="The result of binding a catalog.")
class BindingPayload:
    binding: model.BindingRecord = described(
        "The binding, as the change left it.", graphql_type=Binding
    )


@strawberry.type(description="The result of changing a target.")
class TargetPayload:
    catalog: str = described("The catalog's name.")
    workspace: str = described("The workspace whose target it is, or was.")


@strawberry.type(description="A catalog, as your workspace reaches it.")
class Target:
    catalog: Catalog = described("The catalog that the workspace reaches through this binding.")
    engine: str = described("It decides what you see there, and runs your previews.")
    name_in_engine: str = described("What SQL calls the catalog there.")
    schema: Schema | None = described("Where to start, if one is set and you see it.")
    is_default: bool = described("Whether `landing` prefers it. A workspace has at most one.")


@strawberry.type
class TargetQuery:
    @root_field(list[Target] | None, needs=Guard.VISIBLE)
    async def targets(self, info: Info) -> list[model.WorkspaceTarget]:
        """One for each catalog that you see."""
        return await info.services.connections.targets.own(info.caller)


@strawberry.type
class BindingMutation:
    @mutation(needs=Guard.ADMIN)
    async def bind_catalog(self, info: Info, input: Input[BindCatalogInput]) -> BindingPayload:
        """Binds a catalog, and lists its schemas there. If that fails, it is undone."""
        given = (input.catalog, input.engine, input.name_in_engine, input.mode, input.properties)
        binding = await info.services.connections.bindings.bind(info.caller, *given)
        return BindingPayload(binding=binding)

    @mutation(needs=Guard.ADMIN)
    async def unbind_catalog(
        self, info: Info, input: Input[UnbindCatalogInput]
    ) -> CatalogRegistrationPayload:
        """Removes a binding, and drops the engine's catalog if it is managed.

        CONFLICT while it is a target.
        """
        given = (input.catalog, input.engine)
        unbind = info.services.connections.bindings.unbind(info.caller, *given, forget=input.forget)
        return CatalogRegistrationPayload(registration=await unbind)

    @mutation(needs=Guard.ADMIN)
    async def repair_binding(self, info: Info, input: Input[RepairBindingInput]) -> BindingPayload:
        """Drops a managed catalog in its engine, and creates it again."""
        given = (input.catalog, input.engine, input.properties)
        binding = await info.services.connections.bindings.repair(info.caller, *given)
        return BindingPayload(binding=binding)

    @mutation(needs=Guard.ADMIN)
    async def set_target(self, info: Info, input: Input[SetTargetInput]) -> TargetPayload:
        """Grants a workspace a catalog through one binding, in place of any other."""
        workspace = info.caller.workspace if input.workspace is None else input.workspace
        given = (input.catalog, workspace, input.engine, input.schema)
        targets = info.services.connections.targets
        await targets.set(info.caller, *given, is_default=input.is_default)
        return TargetPayload(catalog=input.catalog, workspace=workspace)

    @mutation(needs=Guard.ADMIN)
    async def remove_target(self, info: Info, input: Input[RemoveTargetInput]) -> TargetPayload:
        """Removes a registered catalog from a workspace."""
        workspace = info.caller.workspace if input.workspace is None else input.workspace
        await info.services.connections.targets.remove(info.caller, input.catalog, workspace)
        return TargetPayload(catalog=input.catalog, workspace=workspace)
