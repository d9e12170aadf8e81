"""Lists a workspace's models, either from dbt's manifests or from the engines' tables."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.catalog.directory import ENTITIES, Directory, EntityFilter
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Dataset, EntityKind, Table
from lakegraph.model.errors import Conflict, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.workspace import AuditAction, Model, ModelProfile
from lakegraph.store.graph import Vertex, read_models
from lakegraph.store.installation import read_workspace_values, write_workspace_value
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction
from lakegraph.workspaces.audit import audit

PROFILE_KEY = "model_profile"
MOST_NAMED_MODELS = 10
TABLES = EntityFilter(frozenset({EntityKind.DATASET}), only_tables=True)
# Models use the directory's order and cursors, so that a cursor works on both profiles.
MODELS: Order[Model] = Order(ENTITIES.name, lambda m: ENTITIES.key(m.dataset), ENTITIES.key_types)


class ModelService:
    def __init__(self, store: Store, access: Access, directory: Directory, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._directory = directory
        self._limits = limits

    async def profile(self, caller: Caller) -> ModelProfile:
        return await self._store.read(_profile, caller.workspace)

    async def page(self, caller: Caller, request: PageRequest) -> PartialPage[Model]:
        if await self.profile(caller) is ModelProfile.DBT:
            MODELS.start(request, self._limits)
            partial_list = PartialList(self._access, caller)
            await partial_list.whole_tree()
            models = await self._declared(caller, partial_list)
            partial_list.raise_if_unavailable(models)
            page = MODELS.slice(models, request, self._limits)
            return PartialPage.of(page, partial_list.warnings)
        tables = await self._directory.page(caller, TABLES, request)
        models = [Model(t.name, t, t.schema.name) for t in tables.nodes if isinstance(t, Table)]
        total, warnings = await self._directory.count(caller, TABLES)
        has_more = (tables.has_next_page, tables.has_previous_page)
        return PartialPage(models, total, *has_more, MODELS.cursor, tables.warnings or warnings)

    async def set_profile(self, caller: Caller, profile: ModelProfile, *, force: bool) -> None:
        require_role(caller, Role.PLATFORM_ADMIN)
        is_switch = profile is ModelProfile.NATIVE and profile is not await self.profile(caller)
        if is_switch and not force:
            await self._require_counterparts(caller)
        await self._store.write(_set_profile, caller, profile)

    async def _require_counterparts(self, caller: Caller) -> None:
        """Raise `Conflict` if any declared model has no table in an engine.

        A model whose table exists but is hidden from the admin passes, and is not named.
        """
        models = await self._declared(caller)
        if lacking := sorted(m.name for m in models if not isinstance(m.dataset, Table)):
            named = ", ".join(lacking[:MOST_NAMED_MODELS])
            if (more := len(lacking) - MOST_NAMED_MODELS) > 0:
                named += f" and {more:,} more"
            raise Conflict(
                f"No engine has a table for {named}, "
                "which would leave the listing. Build them, or pass `force`."
            )

    async def _declared(
        self, caller: Caller, partial_list: PartialList | None = None
    ) -> list[Model]:
        """List the models that the caller sees. Without `partial_list`, any outage fails it."""
        declared: Mapping[Vertex, Any] = await self._store.read(read_models, caller.workspace)
        found = await self._access.graph.visible_entities(caller, declared)
        if partial_list:
            found = {**await partial_list.drop_undecided(found)}
        return [
            Model(dataset=dataset, **details)
            for vertex, details in declared.items()
            if isinstance(dataset := unwrap(found.get(vertex.id)), Dataset)
        ]


def _profile(db: Connection, workspace: str) -> ModelProfile:
    return ModelProfile(read_workspace_values(db, PROFILE_KEY).get(workspace, ModelProfile.DBT))


def _set_profile(tx: Transaction, caller: Caller, profile: ModelProfile) -> None:
    audit(tx, caller, AuditAction.MODEL_PROFILE_CHANGED, _profile(tx.db, caller.workspace), profile)
    write_workspace_value(tx, caller.workspace, PROFILE_KEY, profile)
