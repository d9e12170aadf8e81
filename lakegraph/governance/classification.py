"""The service with which stewards classify personal data: suggestions, summaries and sampling."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import AnnotationWriter, log_change
from lakegraph.catalog.previews import PreviewService
from lakegraph.governance.classifier import ColumnClassifier, ColumnTagState
from lakegraph.governance.detection import detect_by_values
from lakegraph.governance.survey import Counted, Surveyor
from lakegraph.governance.tag_events import SuggestionLog
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Catalog, Column, Dataset, Schema, Table
from lakegraph.model.errors import BadInput, Outcome, Unsupported
from lakegraph.model.governance import PersonalData, Sample, TagRejection, TagSuggestion, TagSummary
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.model.table_data import PreviewMode, PreviewRequest
from lakegraph.model.urn import Ref
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

T = TypeVar("T")

SAMPLED_ROWS = 100
_TEXT_TYPES = ("varchar", "char", "string", "text")
_BY_COLUMN: Order[Any] = Order(
    "tag suggestions", lambda it: (it.column.dataset.urn, it.column.path, it.tag), (str, str, str)
)


@dataclass(eq=False)
class ClassificationService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _classifier: ColumnClassifier
    # None unless the operator allows sampling.
    _sampler: PreviewService | None
    _limits: Limits

    def __post_init__(self) -> None:
        self._surveyor = Surveyor(self._store, self._access, self._classifier, self._limits)
        self.log = SuggestionLog(self._store, self._classifier, self._surveyor.finders)

    async def suggestions(
        self, caller: Caller, columns: Sequence[Column]
    ) -> list[Outcome[list[TagSuggestion]]]:
        checks = [(column, Capability.CLASSIFY) for column in columns]
        refusals = await self._access.capabilities.refusals(caller, checks)
        allowed = {c.dataset for c, refused in zip(columns, refusals, strict=True) if not refused}
        found = (await self._classifier.of(caller, allowed)).states if allowed else {}

        def of(column: Column) -> list[TagSuggestion]:
            state = found[column.dataset.urn].get(dotted(column.parts, False))
            return _suggested([state] if state else [])

        return [refused or of(column) for column, refused in zip(columns, refusals, strict=True)]

    async def queue(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> CountedPage[TagSuggestion] | None:
        """List the tags that wait for a steward's decision."""
        return await self._page(caller, within, request, Counted.SUGGESTED, _suggested)

    async def rejections(
        self, caller: Caller, within: Ref | None, request: PageRequest
    ) -> CountedPage[TagRejection] | None:
        """List the tags that stewards have rejected."""
        return await self._page(caller, within, request, Counted.REJECTED, _rejected)

    async def summary(self, caller: Caller, catalog: Catalog) -> list[TagSummary]:
        await self._access.capabilities.require(caller, catalog, Capability.CLASSIFY)
        totals = await (await self._surveyor.start(caller, catalog, None)).totals()
        kinds = (Counted.TABLES, Counted.CONFIRMED, Counted.SUGGESTED, Counted.REJECTED)
        return [
            TagSummary(tag, *(totals.get((kind, tag), 0) for kind in kinds))
            for tag in self._access.governed_tags.all
        ]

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
        counted: Counted,
        items_of: Callable[[Iterable[ColumnTagState]], list[T]],
    ) -> CountedPage[T] | None:
        """Page through items about columns. Returns None if `within` finds nothing."""
        require_role(caller, Role.STEWARD)
        after = _BY_COLUMN.start(request, self._limits) or ("",)
        container = await self._container(caller, within) if within else None
        if within and container is None:
            return None
        partial_list = PartialList(self._access, caller)
        if isinstance(container, Dataset):
            states = await self._tag_states(caller, container, partial_list)
            partial_list.raise_if_unavailable(states)
            page = _BY_COLUMN.slice(items := items_of(states), request, self._limits)

            async def count_dataset() -> Count:
                return Count(len(items), partial_list.warnings)

            return CountedPage.counting(page, partial_list.warnings, count_dataset)

        survey = await self._surveyor.start(caller, container, partial_list)
        following: list[T] = []
        async for states in survey.tables_with(counted, str(after[0]), request.first + 2):
            following += (item for item in items_of(states) if _BY_COLUMN.key(item) > after)
            if len(following) > request.first:
                break
        partial_list.raise_if_unavailable(following)
        page = _BY_COLUMN.page(sorted(following, key=_BY_COLUMN.key), request, None)

        async def count_tables() -> Count:
            totals = await survey.totals()
            total = sum(count for (kind, _), count in totals.items() if kind is counted)
            return Count(total, partial_list.warnings)

        return CountedPage.counting(page, partial_list.warnings, count_tables)

    async def _container(self, caller: Caller, within: Ref) -> Catalog | Schema | Dataset | None:
        if (found := await self._access.lookup.one(caller, within, ["within"])) is None:
            return None
        if not isinstance(found, Catalog | Schema | Dataset):
            raise BadInput("`within` must name a catalog, schema or dataset.", ["within"])
        await self._access.capabilities.require(caller, found, Capability.CLASSIFY)
        return found

    async def _tag_states(
        self, caller: Caller, dataset: Dataset, partial_list: PartialList | None = None
    ) -> list[ColumnTagState]:
        classified = await self._classifier.of(caller, [dataset], partial_list)
        return list(classified.states[dataset.urn].values())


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
