"""Decides what a caller may do with an entity that they see. `refusal` has all the rules."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.entities import (
    Binding,
    Catalog,
    Column,
    DataJob,
    Dataset,
    Entity,
    RelationType,
    Schema,
    Table,
    TableFormat,
    Traceable,
    catalog_of,
)
from lakegraph.model.errors import (
    Forbidden,
    LakegraphError,
    ReservedSchema,
    TokenNotForwarded,
    Unsupported,
)
from lakegraph.store.annotations import members, read_with_ancestors
from lakegraph.store.store import Store
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

EDITS = frozenset(capability for capability in Capability if capability.startswith("EDIT_"))
_FOR_OWNERS = EDITS | {Capability.DECIDE_ACCESS, Capability.LIST_READERS}
_NEED_ROWS = (Capability.PREVIEW, Capability.HISTORY, Capability.EDIT_QUALITY)
_ROLES = {
    Capability.CERTIFY: Role.STEWARD,
    Capability.CLASSIFY: Role.STEWARD,
    Capability.MANAGE_ACCESS: Role.PLATFORM_ADMIN,
}


class Features(NamedTuple):
    """The features that the operator has turned on."""

    has_previews: bool = True
    # Returns the workspace that may manage an engine's policies, if it has a policy engine.
    policy_workspace: Callable[[str], str | None] = lambda engine: None

    def manages(self, caller: Caller, entity: Entity) -> bool:
        binding = binding_of(caller, entity)
        return binding is not None and self.policy_workspace(binding.engine) == caller.workspace


_DEFAULT_FEATURES = Features()


def binding_of(caller: Caller, entity: Entity) -> Binding | None:
    return catalog.binding_for(caller.workspace) if (catalog := catalog_of(entity)) else None


def _has_history(entity: Entity) -> bool:
    versioned = (TableFormat.DELTA, TableFormat.ICEBERG)
    return isinstance(entity, Table) and entity.table_format in versioned


def _has_sql(entity: Entity) -> bool:
    views = (RelationType.VIEW, RelationType.MATERIALIZED_VIEW)
    is_view = isinstance(entity, Table) and entity.relation_type in views
    return is_view or isinstance(entity, DataJob)


# For each capability that applies to only some entities: those in words, and a test for them.
_APPLIES_TO: dict[Capability, tuple[str, Callable[[Entity], bool]]] = {
    Capability.COLUMNS: ("a dataset", lambda entity: isinstance(entity, Dataset)),
    Capability.PREVIEW: ("a table or view", lambda entity: isinstance(entity, Table)),
    Capability.HISTORY: ("a verified Delta or Iceberg table", _has_history),
    Capability.READ_SQL: ("a view or job", _has_sql),
    Capability.LINEAGE: ("a dataset, job or asset", lambda entity: isinstance(entity, Traceable)),
    Capability.LIST_READERS: ("a dataset", lambda entity: isinstance(entity, Dataset)),
    Capability.READ_QUALITY: ("a table or view", lambda entity: isinstance(entity, Table)),
    Capability.EDIT_QUALITY: ("a table or view", lambda entity: isinstance(entity, Table)),
    Capability.EDIT_LINEAGE: ("a dataset, job or asset", lambda e: isinstance(e, Traceable)),
    Capability.DECIDE_ACCESS: ("a schema, table or view", lambda e: isinstance(e, Schema | Table)),
    Capability.MANAGE_ACCESS: (
        "a catalog, schema or table",
        lambda entity: isinstance(entity, Catalog | Schema | Table),
    ),
}


def refusal(
    caller: Caller,
    entity: Entity,
    capability: Capability,
    features: Features = _DEFAULT_FEATURES,
    *,
    is_owner: bool = False,
) -> LakegraphError | None:
    """Return the error that using a capability would give, or None if it is allowed.

    It checks for a reserved schema, then the object's type and format, then role or ownership.
    """
    if _is_in_system_schema(entity) and capability is not Capability.COLUMNS:
        return ReservedSchema("A system schema offers only its tables and columns.")
    if isinstance(entity, Table) and entity.is_foreign:
        return Unsupported("This catalog lists the name, and cannot read it. See `readableAs`.")
    if capability in _APPLIES_TO:
        what, applies = _APPLIES_TO[capability]
        if not applies(entity):
            return Unsupported(f"{capability} needs {what}.")
    if capability in _NEED_ROWS and (bound := binding_of(caller, entity)) and not bound.reads_rows:
        return Unsupported("This catalog is served for its metadata only.")
    if capability is Capability.PREVIEW and not features.has_previews:
        return Unsupported("Previews are turned off.")
    if capability is Capability.MANAGE_ACCESS and not features.manages(caller, entity):
        return Unsupported("Its engine has no policy engine that this workspace manages.")
    is_admin = caller.has(Role.PLATFORM_ADMIN)
    if capability is Capability.DECIDE_ACCESS and not (is_owner or is_admin):
        return Forbidden(f"{capability} needs an owner of this or of what holds it, or an admin.")
    if capability is Capability.LIST_READERS and not is_owner:
        return Forbidden(f"{capability} needs an owner of this or of what holds it.")
    if capability in EDITS and not (is_owner or caller.has(Role.STEWARD)):
        return Forbidden(f"{capability} needs an owner of this or of what holds it, or a steward.")
    if (role := _ROLES.get(capability)) and not caller.has(role):
        return Forbidden(f"{capability} needs the {role} role.")
    return None


def require_role(caller: Caller, role: Role) -> None:
    if not caller.has(role):
        raise Forbidden(f"This needs the {role} role.")


def login_refusal(caller: Caller, engine: ConfiguredEngine) -> Forbidden | None:
    """Return the error for a key or a token that the engine cannot be asked with."""
    if not caller.has_engine_user:
        return Forbidden(
            "This key reads as no user, so it can only send lineage. To read, use a personal key, "
            "or one from `lakegraph key create NAME --user USER`."
        )
    if caller.is_key and not engine.config.settings.acts_for_absent_users:
        return Forbidden(
            "An engine here needs each user's own token, and a key has none. Sign in instead, or "
            'have the operator set identity = "impersonate" for it.'
        )
    if not caller.may_forward_token and engine.config.settings.forwards_tokens:
        return TokenNotForwarded()
    return None


def login_refusals(router: Router, caller: Caller) -> list[str]:
    """List why any of the workspace's engines cannot be asked for a caller. None is named."""
    engines = (each for each in router.engines.values() if each.is_granted_to(caller.workspace))
    return sorted({error.message for each in engines if (error := login_refusal(caller, each))})


def is_known_to(router: Router, engine: ConfiguredEngine, caller: Caller) -> bool:
    """Tell whether a caller may know of an engine. Its name can be a hidden catalog's."""
    is_admin = caller.has(Role.PLATFORM_ADMIN)
    manages = is_admin and caller.workspace == router.loader.settings.workspace
    return engine.is_granted_to(caller.workspace) and (engine.has_own_catalogs or manages)


def require_installation_admin(caller: Caller, managing_workspace: str) -> None:
    require_role(caller, Role.PLATFORM_ADMIN)
    if caller.workspace != managing_workspace:
        raise Forbidden("Connections are managed from another workspace.")


class Capabilities:
    """Applies `refusal` to batches of entities, after reading who owns them."""

    def __init__(self, store: Store, features: Features) -> None:
        self._store = store
        self._features = features

    async def offered(self, caller: Caller, entities: Sequence[Entity]) -> list[list[Capability]]:
        owned, features = await self._owned_by_caller(caller, entities), self._features
        return [
            [c for c in Capability if not refusal(caller, e, c, features, is_owner=e in owned)]
            for e in entities
        ]

    async def refusals(
        self, caller: Caller, checks: Sequence[tuple[Entity, Capability]]
    ) -> list[LakegraphError | None]:
        for_owners = [entity for entity, wanted in checks if wanted in _FOR_OWNERS]
        owned = await self._owned_by_caller(caller, for_owners)
        return [
            refusal(caller, entity, wanted, self._features, is_owner=entity in owned)
            for entity, wanted in checks
        ]

    async def require(self, caller: Caller, entity: Entity, capability: Capability) -> None:
        (refused,) = await self.refusals(caller, [(entity, capability)])
        if refused:
            raise refused

    async def nearest_owners(
        self, caller: Caller, entities: Collection[Entity]
    ) -> dict[Entity, list[Owner]]:
        """Return each entity's owners or, where it has none, those of its nearest owned parent."""
        return {
            entity: list(map(Owner.parse, next(filter(None, chain), [])))
            for entity, chain in (await self.owners_by_level(caller, entities)).items()
        }

    async def _owned_by_caller(self, caller: Caller, entities: Collection[Entity]) -> set[Entity]:
        if not entities:
            return set()
        identities = set(map(str, caller.as_owners))
        chains = await self.owners_by_level(caller, entities)
        return {e for e, chain in chains.items() if any(map(identities.intersection, chain))}

    async def owners_by_level(
        self, caller: Caller, entities: Collection[Entity]
    ) -> dict[Entity, list[list[str]]]:
        """List each entity's owners, then its parents', nearest first. All count as its owners."""
        store, workspace = self._store, caller.workspace
        chains = await read_with_ancestors(store, workspace, Attribute.OWNERS, entities)
        return {e: [members(n) if n else [] for n in chain] for e, chain in chains.items()}


def _is_in_system_schema(entity: Entity) -> bool:
    entity = entity.dataset if isinstance(entity, Column) else entity
    schema = entity.schema if isinstance(entity, Table) else entity
    return isinstance(schema, Schema) and schema.is_system
