"""The service with which stewards classify personal data: suggestions, summaries and sampling."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection, exists, or_, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.annotations.writer import AnnotationWriter, log_change, stored_name
from lakegraph.catalog.previews import PreviewService
from lakegraph.governance.classifier import (
    ColumnClassifier,
    ColumnTagState,
    detect_by_name,
    detect_by_values,
)
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Catalog, Column, Dataset, Entity, Field, Schema, Table
from lakegraph.model.errors import BadInput, Outcome, Unsupported, unwrap
from lakegraph.model.governance import PersonalData, Sample, TagRejection, TagSuggestion, TagSummary
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.table_data import PreviewMode, PreviewRequest
from lakegraph.model.urn import Ref
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import fields_from_json
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    annotations,
    column_facts,
    columns,
    entities,
    entity_names,
    relations,
)
from lakegraph.store.transaction import Transaction

T = TypeVar("T")

SAMPLED_ROWS = 100
_TEXT_TYPES = ("varchar", "char", "string", "text")
_BY_COLUMN: Order[Any] = Order(
    "tag suggestions", lambda it: (it.column.dataset.urn, it.column.path, it.tag), (str, str, str)
)
_TAG_ATTRIBUTES = (Attribute.TAGS, Attribute.REJECTED_TAGS, Attribute.SAMPLED)


@dataclass(eq=False)
class ClassificationService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _classifier: ColumnClassifier
    # None unless the operator allows sampling.
    _sampler: PreviewService | None
    _limits: Limits

    async def suggestions(
        self, caller: Caller, columns: Sequence[Column]
    ) -> list[Outcome[list[TagSuggestion]]]:
        checks = [(column, Capability.CLASSIFY) for column in columns]
        refusals = await self._access.capabilities.refusals(caller, checks)
        allowed = {c.dataset for c, refused in zip(columns, refusals, strict=True) if not refused}
        found = await self._classifier.of(caller, allowed) if allowed else {}

        def of(column: Column) -> list[TagSuggestion]:
            state = found[column.dataset.urn].get(dotted(column.parts, False))
            return _suggested([state] if state else [])

        return [refused or of(column) for column, refused in zip(columns, refusals, strict=True)]

    async def queue(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> PartialPage[TagSuggestion] | None:
        """List the tags that wait for a steward's decision."""
        return await self._page(caller, within, request, _suggested)

    async def rejections(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> PartialPage[TagRejection] | None:
        """List the tags that stewards have rejected."""
        return await self._page(caller, within, request, _rejected)

    async def summary(self, caller: Caller, catalog: Catalog) -> list[TagSummary]:
        await self._access.capabilities.require(caller, catalog, Capability.CLASSIFY)
        states = await self._tag_states(caller, catalog)

        def summarize(tag: str) -> TagSummary:
            confirmed = [each.column.dataset.urn for each in states if tag in each.confirmed]
            suggested = sum(tag in each.suggested for each in states)
            rejected = sum(tag in each.rejected for each in states)
            return TagSummary(tag, len(set(confirmed)), len(confirmed), suggested, rejected)

        return list(map(summarize, self._access.governed_tags.all))

    async def sample(self, caller: Caller, ref: Ref) -> Sample:
        """Read some rows as the caller, and store only the kind of data that each column holds."""
        table = await self._access.authorize_change(caller, ref, Capability.CLASSIFY)
        if self._sampler is None:
            raise Unsupported("Sampling is turned off. The operator can set policy.sample_values.")
        await self._access.capabilities.require(caller, table, Capability.PREVIEW)
        assert isinstance(table, Table)
        listed = await self._access.tree.columns_of(caller, table)
        texts = [column.path for column in _reachable(listed) if _is_text(column)]
        found: dict[Column, PersonalData] = {}
        row_count = 0
        for paths in batched(texts, self._limits.preview_columns):
            rows = min(SAMPLED_ROWS, self._limits.preview_rows)
            request = PreviewRequest(tuple(paths), rows, PreviewMode.FIRST_ROWS, ())
            preview = await self._sampler.preview(caller, table, request)
            row_count = max(row_count, len(preview.rows))
            for at, column in enumerate(preview.columns):
                if kind := detect_by_values(row[at] for row in preview.rows):
                    found[column] = kind
        await self._store.write(self._save_sample, caller, table, found)
        return Sample(row_count, _suggested(await self._tag_states(caller, table)))

    def _save_sample(
        self, tx: Transaction, caller: Caller, table: Table, found: Mapping[Column, PersonalData]
    ) -> None:
        # An empty finding removes no earlier one, since this caller's rows may be masked or
        # filtered.
        resolver = self._entity_resolver
        for column, kind in found.items():
            AnnotationWriter(tx, resolver, caller, column, Attribute.SAMPLED).write(kind)
        name_id = stored_name(tx, resolver, caller.workspace, table)
        log_change(tx, caller, table, name_id, ChangeAction.VALUES_SAMPLED, None, None)

    async def _page(
        self,
        caller: Caller,
        within: Ref | None,
        request: PageRequest,
        items_of: Callable[[Iterable[ColumnTagState]], list[T]],
    ) -> PartialPage[T] | None:
        """Page through items about columns. Returns None if `within` finds nothing."""
        require_role(caller, Role.STEWARD)
        _BY_COLUMN.start(request, self._limits)
        container = None
        if within:
            container = await self._access.lookup.one(caller, within, ["within"])
            if container is None:
                return None
            if not isinstance(container, Catalog | Schema | Dataset):
                raise BadInput("`within` must name a catalog, schema or dataset.", ["within"])
            await self._access.capabilities.require(caller, container, Capability.CLASSIFY)
        partial_list = PartialList(self._access, caller)
        states = await self._tag_states(caller, container, partial_list)
        partial_list.raise_if_unavailable(states)
        page = _BY_COLUMN.slice(items_of(states), request, self._limits)
        return PartialPage.of(page, partial_list.warnings)

    async def _tag_states(
        self, caller: Caller, container: Entity | None, partial_list: PartialList | None = None
    ) -> list[ColumnTagState]:
        """Classify a container's or dataset's columns. Without `partial_list`, an outage fails."""
        if isinstance(container, Dataset):
            datasets: Sequence[Dataset] = [container]
        else:
            datasets = await self._candidate_tables(caller, container, partial_list)
        found = await self._classifier.of(caller, datasets, partial_list)
        return [state for by_path in found.values() for state in by_path.values()]

    async def _candidate_tables(
        self, caller: Caller, container: Entity | None, partial_list: PartialList | None
    ) -> Sequence[Dataset]:
        within = container if isinstance(container, Catalog | Schema) else None
        if partial_list:
            listing = await partial_list.whole_tree(within)
            partial_list.warn_of_columns(await self._access.documents.unreadable(caller, listing))
        elif (listing := await self._access.documents.listed(caller, within)).fault:
            raise listing.fault.with_traceback(None)
        urns = await self._store.read(candidate_urns, caller.workspace, list(listing.tables))
        self._limits.check("surveyed_datasets", len(urns), "The number of tables to look at")
        found = await self._access.lookup.by_urns(caller, urns, recheck=False)
        outcomes = (await partial_list.drop_undecided(found) if partial_list else found).values()
        return [table for each in outcomes if isinstance(table := unwrap(each), Table)]


def _suggested(states: Iterable[ColumnTagState]) -> list[TagSuggestion]:
    return [each.suggested[tag] for each in states for tag in sorted(each.suggested)]


def _rejected(states: Iterable[ColumnTagState]) -> list[TagRejection]:
    return [TagRejection(each.column, tag) for each in states for tag in each.rejected]


def _is_text(column: Column) -> bool:
    return (column.data_type or "").lower().startswith(_TEXT_TYPES)


def _reachable(columns: Sequence[Column]) -> Iterable[Column]:
    """Yield the selectable columns: a struct's members, but none inside an array or a map."""
    for column in columns:
        yield column
        if (column.data_type or "").lower().startswith(("row", "struct")):
            yield from _reachable(column.fields)


def candidate_urns(db: Connection, workspace: str, table_ids: Collection[int]) -> set[str]:
    """Find the tables that could have a tag suggestion, so that no engine is asked about the rest.

    It looks at hidden columns too, so the result must never be shown.
    """
    c, a, name_id = columns.c, annotations.c, entity_names.c.name_id
    stored = select(c.relation_id, c.name, c.data_type, c.members, c.seen_by_service)
    stored = stored.where(among(c.relation_id, table_ids))
    named, described = set[int](), set[int]()
    for id_, name, data_type, nested, is_synced in db.execute(stored):
        if is_synced:
            described.add(id_)
        if detect_by_name(name, data_type) or (nested and _has_named(fields_from_json(nested))):
            named.add(id_)
    # Until a sync has been through a table, only its engine knows its columns.
    likely = named.union(set(table_ids) - described)
    is_annotated = exists().where(
        a.name_id == name_id, among(a.attribute, _TAG_ATTRIBUTES), a.column_path != ""
    )
    is_fed = exists().where(column_facts.c.to_id == name_id, column_facts.c.is_current)
    annotated = select(relations.c.urn, entities.c.workspace).select_from(relations)
    annotated = annotated.join(entities, entities.c.urn == relations.c.urn).join(entity_names)
    rows = db.execute(annotated.where(among(relations.c.id, table_ids), or_(is_annotated, is_fed)))
    urns = db.scalars(select(relations.c.urn).where(among(relations.c.id, likely)))
    return {*urns, *(urn for urn, row_workspace in rows if row_workspace == workspace)}


def _has_named(fields: Iterable[Field]) -> bool:
    return any(detect_by_name(f.name, f.data_type) or _has_named(f.members) for f in fields)
