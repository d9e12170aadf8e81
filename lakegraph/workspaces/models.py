"""Lists a workspace's models, either from dbt's manifests or from the engines' tables."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pyroaring import AbstractBitMap
from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.outlines import VisibleOutline
from lakegraph.access.partial import PartialList
from lakegraph.catalog.directory import ENTITIES, SECTIONS, Directory, EntityFilter
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Dataset, EntityKind, ExternalDataset, Table
from lakegraph.model.errors import Conflict, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.workspace import AuditAction, Model, ModelProfile
from lakegraph.store.audit import audit
from lakegraph.store.graph import Vertex, read_models
from lakegraph.store.installation import read_workspace_values, write_workspace_value
from lakegraph.store.search_index import union
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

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
            return await self._declared_page(caller, request)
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
        declared: Mapping[Vertex, Any] = await self._store.read(read_models, caller.workspace)
        found = await self._access.graph.visible_entities(caller, declared)
        unbuilt = (v for v in declared if isinstance(unwrap(found[v.id]), ExternalDataset))
        if lacking := sorted(declared[vertex]["name"] for vertex in unbuilt):
            named = ", ".join(lacking[:MOST_NAMED_MODELS])
            if (more := len(lacking) - MOST_NAMED_MODELS) > 0:
                named += f" and {more:,} more"
            raise Conflict(
                f"No engine has a table for {named}, "
                "which would leave the listing. Build them, or pass `force`."
            )

    async def _declared_page(self, caller: Caller, request: PageRequest) -> PartialPage[Model]:
        after = MODELS.start(request, self._limits) or (-1, "", "")
        partial_list, outlines = PartialList(self._access, caller), self._access.outlines
        listing = await partial_list.whole_tree()
        datasets: dict[int, Dataset] = {}
        for type_ in (Table, ExternalDataset):
            if (section := SECTIONS.index(type_)) < int(after[0]) or len(datasets) > request.first:
                continue
            async for outcomes in outlines.by_urn(
                caller,
                listing,
                EntityKind.DATASET,
                partial(_model_ids, type_),
                start=f"{after[1]}\0" if section == after[0] else "",
                batch_size=request.first + 1 - len(datasets),
            ):
                found = await partial_list.drop_undecided(outcomes)
                datasets |= {v.id: each for v, each in found.items() if isinstance(each, type_)}
                if len(datasets) > request.first:
                    break
        declared = await self._store.read(read_models, caller.workspace, list(datasets))
        models = [Model(dataset=datasets[v.id], **details) for v, details in declared.items()]
        total = await outlines.read(caller, listing, lambda seen: len(_model_ids(None, seen)))
        partial_list.raise_if_unavailable(range(total))
        page = MODELS.page(sorted(models, key=MODELS.key), request, total)
        return PartialPage.of(page, partial_list.warnings)


def _model_ids(type_: type[Dataset] | None, visible: VisibleOutline) -> AbstractBitMap:
    """Find the declared models that the caller sees, or those whose dataset is of one type."""
    ids = visible.of_kind(EntityKind.DATASET) & union(visible.outline.models.values())
    if type_ is None:
        return ids
    return ids & visible.tables if type_ is Table else ids - visible.tables


def _profile(db: Connection, workspace: str) -> ModelProfile:
    return ModelProfile(read_workspace_values(db, PROFILE_KEY).get(workspace, ModelProfile.DBT))


def _set_profile(tx: Transaction, caller: Caller, profile: ModelProfile) -> None:
    audit(tx, caller, AuditAction.MODEL_PROFILE_CHANGED, _profile(tx.db, caller.workspace), profile)
    write_workspace_value(tx, caller.workspace, PROFILE_KEY, profile)
