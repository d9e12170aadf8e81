"""A steward's view of personal data: suggestions, a summary, and a look at some values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.annotations.edits import Edit, log_change, stored_name
from lakegraph.catalog.previews import PreviewService
from lakegraph.governance.candidates import candidate_urns
from lakegraph.governance.detectors import by_values
from lakegraph.governance.survey import ColumnTagState, Survey
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Catalog, Column, Dataset, Entity, Schema, Table
from lakegraph.model.errors import BadInput, Outcome, Unsupported, unwrap
from lakegraph.model.governance import PersonalData, Sample, TagRejection, TagSuggestion, TagSummary
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.preview import PreviewMode, PreviewRequest
from lakegraph.model.ref import Ref
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

SAMPLED_ROWS = 100
_TEXT_TYPES = ("varchar", "char", "string", "text")
_BY_COLUMN: Order[Any] = Order(
    "tag suggestions", lambda it: (it.column.dataset.urn, it.column.path, it.tag), (str, str, str)
)


class ClassificationService:
    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        survey: Survey,
        sampler: PreviewService | None,
        limits: Limits,
    ) -> None:
        """`sampler` is None unless the operator allows sampling."""
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._survey = survey
        self._sampler = sampler
        self._limits = limits

    async def suggestions(
        self, caller: Caller, columns: Sequence[Column]
    ) -> list[Outcome[list[TagSuggestion]]]:
        asked = [(column, Capability.CLASSIFY) for column in columns]
        refusals = await self._access.capabilities.refusals(caller, asked)
        allowed = {c.dataset for c, refused in zip(columns, refusals, strict=True) if not refused}
        found = await self._survey.of(caller, allowed) if allowed else {}

        def of(column: Column) -> list[TagSuggestion]:
            standing = found[column.dataset.urn].get(dotted(column.parts, False))
            return _suggested([standing] if standing else [])

        return [refused or of(column) for column, refused in zip(columns, refusals, strict=True)]

    async def queue(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> PartialPage[TagSuggestion] | None:
        """None if `within` finds nothing."""
        require_role(caller, Role.STEWARD)
        _BY_COLUMN.start(request, self._limits)
        partial_list = PartialList(self._access, caller)
        standings = await self._within(caller, partial_list, within)
        if standings is None:
            return None
        return PartialPage.of(
            _BY_COLUMN.slice(_suggested(standings), request, self._limits), partial_list.warnings
        )

    async def rejections(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> PartialPage[TagRejection] | None:
        """None if `within` finds nothing."""
        require_role(caller, Role.STEWARD)
        _BY_COLUMN.start(request, self._limits)
        partial_list = PartialList(self._access, caller)
        standings = await self._within(caller, partial_list, within)
        if standings is None:
            return None
        found = [TagRejection(each.column, tag) for each in standings for tag in each.rejected]
        return PartialPage.of(_BY_COLUMN.slice(found, request, self._limits), partial_list.warnings)

    async def summary(self, caller: Caller, catalog: Catalog) -> list[TagSummary]:
        await self._access.capabilities.require(caller, catalog, Capability.CLASSIFY)
        standings = await self._standings(caller, catalog)
        return [
            TagSummary(
                tag,
                len({each.column.dataset.urn for each in standings if tag in each.confirmed}),
                sum(tag in each.confirmed for each in standings),
                sum(tag in each.suggested for each in standings),
                sum(tag in each.rejected for each in standings),
            )
            for tag in self._access.governed_tags.all
        ]

    async def sample(self, caller: Caller, ref: Ref) -> Sample:
        """Reads some rows as the caller, and keeps only what kind of data each column seems."""
        table = await self._access.to_change(caller, ref, Capability.CLASSIFY)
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
                if kind := by_values(row[at] for row in preview.rows):
                    found[column] = kind
        await self._store.write(self._note_sample, caller, table, found)
        return Sample(row_count, _suggested(await self._standings(caller, table)))

    def _note_sample(
        self, tx: Transaction, caller: Caller, table: Table, found: Mapping[Column, PersonalData]
    ) -> None:
        # Finding nothing takes nothing back: this caller's rows may be masked or filtered.
        for column, kind in found.items():
            Edit(tx, self._entity_resolver, caller, column, Attribute.SAMPLED).write(kind)
        name_id = stored_name(tx, self._entity_resolver, caller.workspace, table)
        log_change(tx, caller, table, name_id, ChangeAction.VALUES_SAMPLED, None, None)

    async def _within(
        self, caller: Caller, partial_list: PartialList, within: Ref | None
    ) -> list[ColumnTagState] | None:
        holder = None
        if within:
            holder = await self._access.lookup.one(caller, within, ["within"])
            if holder is None:
                return None
            if not isinstance(holder, Catalog | Schema | Dataset):
                raise BadInput("`within` must name a catalog, schema or dataset.", ["within"])
            await self._access.capabilities.require(caller, holder, Capability.CLASSIFY)
        standings = await self._standings(caller, holder, partial_list)
        partial_list.require_answer(standings)
        return standings

    async def _standings(
        self, caller: Caller, holder: Entity | None, partial_list: PartialList | None = None
    ) -> list[ColumnTagState]:
        """Without `partial_list`, any outage fails it."""
        datasets = (
            [holder]
            if isinstance(holder, Dataset)
            else await self._likely(caller, holder, partial_list)
        )
        found = await self._survey.of(caller, datasets, partial_list)
        return [standing for its in found.values() for standing in its.values()]

    async def _likely(
        self, caller: Caller, holder: Entity | None, partial_list: PartialList | None
    ) -> Sequence[Dataset]:
        within = holder if isinstance(holder, Catalog | Schema) else None
        if partial_list:
            listing = await partial_list.everything(within)
            partial_list.lacks_columns(await self._access.documents.unreadable(caller, listing))
        elif (listing := await self._access.documents.listed(caller, within)).fault:
            raise listing.fault.with_traceback(None)
        urns = await self._store.read(candidate_urns, caller.workspace, list(listing.tables))
        self._limits.check("surveyed_datasets", len(urns), "The number of tables to look at")
        found = await self._access.lookup.by_urns(caller, urns, recheck=False)
        outcomes = (await partial_list.decided(found) if partial_list else found).values()
        return [table for each in outcomes if isinstance(table := unwrap(each), Table)]


def _suggested(standings: Iterable[ColumnTagState]) -> list[TagSuggestion]:
    return [each.suggested[tag] for each in standings for tag in sorted(each.suggested)]


def _is_text(column: Column) -> bool:
    return (column.data_type or "").lower().startswith(_TEXT_TYPES)


def _reachable(columns: Sequence[Column]) -> Iterable[Column]:
    """A member of a struct can be selected, and one inside an array or a map cannot."""
    for column in columns:
        yield column
        if (column.data_type or "").lower().startswith(("row", "struct")):
            yield from _reachable(column.fields)
