"""Exports the metadata of all that a caller sees, a batch at a time, in a stable order."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.catalog.directory import Directory
from lakegraph.exchange import cells
from lakegraph.exchange.formats.exported import Exported, ExportFormat, Reported, Writer
from lakegraph.exchange.formats.native_yaml import YamlWriter
from lakegraph.exchange.formats.odcs_writer import contract_of
from lakegraph.exchange.formats.sheet import CsvWriter, ExcelWriter
from lakegraph.exchange.locating import Locator
from lakegraph.exchange.values import EntityValues, WorkspaceView, read_values
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.batches import batched, grouped
from lakegraph.model.bulk_edits import EditTarget, EntityEdit, Place, QualityEdit, ref_named
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Catalog,
    Column,
    Dataset,
    Entity,
    Schema,
    Table,
    catalog_of,
    dataset_or_self,
    with_members,
)
from lakegraph.model.errors import (
    BadInput,
    DependencyUnavailable,
    Forbidden,
    Unsupported,
    split_errors,
    unwrap,
)
from lakegraph.model.quality import QualityRule, ReferencesRule
from lakegraph.model.text import distinct_names
from lakegraph.quality.service import QualityService
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.store import Store

ENTITIES_PER_BATCH = 250
_NOWHERE = Place("", 0)
_WRITERS: dict[ExportFormat, type[Writer]] = {
    ExportFormat.CSV: CsvWriter,
    ExportFormat.XLSX: ExcelWriter,
    ExportFormat.YAML: YamlWriter,
}


class ExportRequest(NamedTuple):
    format: ExportFormat
    # The name of a catalog, schema or dataset.
    within: str | None = None
    # List every entity, with what its engine and sources say beside what people entered.
    has_all: bool = False
    # Leave out what an engine fails to list, and do not fail.
    is_partial: bool = False


@dataclass(eq=False)
class ExportService:
    _store: Store
    _access: Access
    _editor: Editor
    _directory: Directory
    _edges: EdgeEditService
    _quality: QualityService

    async def export(self, caller: Caller, request: ExportRequest) -> AsyncIterator[bytes]:
        """Yield a file in pieces. What is wrong from the start is raised before the first."""
        await self._store.catch_up()
        vocabulary = await vocabulary_of(self._store, caller.workspace)
        authority = self._editor.write_back_source(caller.workspace)
        workspace, within = WorkspaceView(caller.workspace, vocabulary, authority), None
        if request.within is not None:
            target = EditTarget(ref_named(request.within))
            within = unwrap((await Locator(self._access, caller).find([target]))[0])
        if request.format is ExportFormat.ODCS:
            yield await self._contract(caller, workspace, within)
            return
        writer = _WRITERS[request.format](vocabulary, request.has_all)
        pending = await asyncio.to_thread(writer.start)
        async for found in self._entities(caller, workspace, within, request):
            for batch in batched(found, ENTITIES_PER_BATCH):
                rows = await self._rows(caller, workspace, batch, request)
                if pending := pending + await asyncio.to_thread(writer.write, rows):
                    yield pending
                pending = b""
        yield pending
        pieces = writer.finish()
        while piece := await asyncio.to_thread(next, pieces, b""):
            yield piece

    async def _entities(
        self,
        caller: Caller,
        workspace: WorkspaceView,
        within: Entity | None,
        request: ExportRequest,
    ) -> AsyncIterator[Sequence[Entity]]:
        if isinstance(within, Dataset):
            yield [within]
            return
        if not isinstance(within, Catalog | Schema | None):
            raise BadInput("An export is of a catalog, a schema or a dataset.")
        if not request.is_partial:
            listing = await self._access.documents.listed(caller, within)
            broken = await self._access.documents.unreadable(caller, listing)
            await self._columns(
                caller, await read_values(self._store, workspace, [*broken]), request
            )
        async for batch in self._directory.scan(caller, within, is_partial=request.is_partial):
            yield batch

    async def _columns(
        self, caller: Caller, wholes: Sequence[EntityValues], request: ExportRequest
    ) -> list[Column]:
        datasets = [
            each.entity
            for each in wholes
            if isinstance(each.entity, Dataset) and (request.has_all or each.has_edited_columns)
        ]
        listed, failed = split_errors(await self._access.columns(caller, datasets))
        for dataset, error in failed.items():
            if not (request.is_partial or isinstance(error, Forbidden)):
                raise DependencyUnavailable(
                    "engine",
                    f"The columns of {dataset.qualified_name} cannot be listed. {error.message} "
                    "A partial export leaves them out.",
                )
        return [column for columns in listed.values() for column in with_members(columns)]

    async def _rows(
        self,
        caller: Caller,
        workspace: WorkspaceView,
        entities: Sequence[Entity],
        request: ExportRequest,
    ) -> list[Exported]:
        """Return the rows of some entities, each followed by those of its columns."""
        readable = [each for each in entities if not (isinstance(each, Table) and each.is_foreign)]
        wholes = await read_values(self._store, workspace, readable)
        columns = await self._columns(caller, wholes, request)
        by_whole = grouped(
            [*wholes, *await read_values(self._store, workspace, columns)],
            lambda each: dataset_or_self(each.entity),
        )
        listed = [each for its in by_whole.values() for each in its]
        # Only these formats have manual edges, which are no annotations.
        is_yaml = request.format in (ExportFormat.YAML, ExportFormat.ODCS)
        upstreams = await self._upstreams(caller, readable) if is_yaml else {}
        rows = {
            each.entity: _row(each, upstreams.get(each.entity, ()), request.has_all)
            for each in listed
            if request.has_all or each.is_annotated or upstreams.get(each.entity)
        }
        if is_yaml:
            await self._add_rules(caller, [v.entity for v in wholes if v.has_quality_config], rows)
        return list(rows.values())

    async def _upstreams(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> dict[Entity, list[Entity]]:
        datasets = [each for each in entities if isinstance(each, Dataset)]
        found = await self._edges.manual_upstreams(caller, datasets)
        return dict(zip(datasets, map(unwrap, found), strict=True))

    async def _add_rules(
        self, caller: Caller, entities: Sequence[Entity], rows: dict[Entity, Exported]
    ) -> None:
        tables = [each for each in entities if isinstance(each, Table)]
        for table, outcome in (await self._quality.shown(caller, tables)).items():
            if isinstance(outcome, Unsupported):
                continue
            config = unwrap(outcome)
            # A rule whose column is gone could not be saved again.
            kept = (each.rule for each in config.rules if each.rule.name not in config.stranded)
            rules = [await self._with_name(caller, r) for r in sorted(kept, key=lambda r: r.name)]
            if rules or config.enabled or config.schedule:
                rows[table].entered.quality = QualityEdit(rules, config.enabled, config.schedule)

    async def _with_name(self, caller: Caller, rule: QualityRule) -> QualityRule:
        if not isinstance(rule, ReferencesRule):
            return rule
        other = await self._access.lookup.require(caller, rule.to)
        return replace(rule, to=ref_named(name_in_files(other)))

    async def _contract(
        self, caller: Caller, workspace: WorkspaceView, table: Entity | None
    ) -> bytes:
        if not isinstance(table, Table) or table.is_foreign:
            raise BadInput("A contract is of one table or view, which the export must be within.")
        request = ExportRequest(ExportFormat.ODCS, has_all=True)
        return contract_of(table, await self._rows(caller, workspace, [table], request))


def name_in_files(entity: Entity) -> str:
    """Return an entity's qualified name or, outside the tree, where that is not unique, its URN."""
    return entity.qualified_name if catalog_of(entity) else entity.urn


def _row(values: EntityValues, upstreams: Sequence[Entity], has_all: bool) -> Exported:
    def entered(attribute: Attribute) -> dict[str, bool]:
        removed = dict.fromkeys(values.removed_members(attribute), False)
        return removed | dict.fromkeys(values.entered_members(attribute), True)

    def as_text(owner: str) -> str:
        return cells.owner_text(Owner.parse(owner))

    tags = dict.fromkeys(values.members(Attribute.REJECTED_TAGS), False) | entered(Attribute.TAGS)
    in_order = sorted(tags, key=lambda tag: (tag.casefold(), not tags[tag], tag))
    edit = EntityEdit(
        _NOWHERE,
        EditTarget(ref_named(name_in_files(values.entity))),
        values.entered_description,
        {tag: tags[tag] for tag in distinct_names(in_order)},
        {as_text(name): is_in for name, is_in in sorted(entered(Attribute.OWNERS).items())},
        dict.fromkeys(values.terms, True),
        values.domain,
        {**values.properties(is_entered=True)},
        values.certification,
        {**values.contracts},
        dict.fromkeys(sorted(map(name_in_files, upstreams)), True),
    )
    if not has_all:
        return Exported(values.entity, edit, None)
    folded = set(map(str.casefold, edit.tags))
    reported = Reported(
        values.description if edit.description is None else None,
        [t for t in distinct_names(values.members(Attribute.TAGS)) if t.casefold() not in folded],
        [it for it in map(as_text, values.members(Attribute.OWNERS)) if it not in edit.owners],
        {name: its for name, its in values.properties().items() if name not in edit.properties},
    )
    return Exported(values.entity, edit, reported)
