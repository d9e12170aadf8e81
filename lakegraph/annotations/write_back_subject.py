"""Describes an edited entity to the source that the edit is written back to."""

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Catalog,
    Column,
    Dataset,
    Entity,
    Field,
    Schema,
    Table,
    catalog_of,
    dataset_or_self,
)
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.paths import qualified_name
from lakegraph.model.sync import SyncKey, SyncSubject
from lakegraph.sources.records import ReportedName
from lakegraph.sources.write_back import Subject
from lakegraph.store.names import Fact, Name, NameKind
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_checkpoint
from lakegraph.store.tables import entities, entity_names, name_facts, names


async def subject_of(
    store: Store,
    access: Access,
    name_resolver: NameResolver,
    caller: Caller,
    entity: Entity,
    source: str,
) -> Subject:
    whole = dataset_or_self(entity)
    catalog, path = catalog_of(whole), _path(whole)
    parts, reported = await store.read(_read_parts_and_names, caller.workspace, source, whole.urn)
    if isinstance(whole, Table):
        listed_in = whole.schema.catalog
        # A source may name the catalog as its engine does, with no prefix.
        bindings = listed_in.bindings if listed_in.name == path[0] else ()
        catalogs = [path[0], *(binding.name_in_engine for binding in bindings)]
        spellings = dict.fromkeys(qualified_name([each, *path[1:]]) for each in catalogs)
        reported = [ReportedName(whole.platform, name) for name in spellings]

    def is_named(name: ReportedName) -> bool:
        if catalog is None:
            return name in reported
        return (
            store.read_blocking(name_resolver.resolve, {0: Name(NameKind.DATASET, *name)})[0].urn
            == whole.urn
        )

    key = SyncKey(SyncSubject.SOURCE, source, caller.workspace)
    # The checkpoint is saved under a digest of the settings that it was read with.
    saved = await store.read(read_checkpoint, key) or {}
    return Subject(
        urn=whole.urn,
        kind=whole.kind,
        name=whole.name,
        qualified_name=whole.qualified_name,
        platform=whole.platform,
        scheme=catalog.scheme if catalog else None,
        path=path,
        parts=parts,
        names=reported,
        is_named=is_named,
        columns=await _visible_fields(access, caller, whole) if isinstance(whole, Dataset) else (),
        column=entity.parts if isinstance(entity, Column) else (),
        actor=caller.username,
        engine_schemes=name_resolver.schemes,
        checkpoint=next(iter(saved.values()), None),
    )


def _path(entity: Entity) -> tuple[str, ...]:
    match entity:
        case Table():
            return entity.named_path
        case Schema():
            return entity.catalog.name, entity.name
    return (entity.name,) if isinstance(entity, Catalog) else ()


async def _visible_fields(access: Access, caller: Caller, dataset: Dataset) -> list[Field]:
    listed = (await access.columns(caller, [dataset]))[dataset]
    columns = [] if isinstance(listed, BrokenTable) else unwrap(listed)
    return [Field(c.name, c.data_type, c.is_nullable, c.comment, c.members) for c in columns]


def _read_parts_and_names(
    db: Connection, workspace: str, source: str, urn: str
) -> tuple[list[str], list[ReportedName]]:
    """Return the parts of the source that report the entity, and all its reported names."""
    n, f = names.c, name_facts.c
    is_part = (f.name_id == n.id) & (f.source == source) & (f.attribute == Fact.PART)
    joined = entities.join(entity_names).join(names, n.id == entity_names.c.name_id)
    query = select(entities.c.workspace, n.kind, n.namespace, n.name, f.value)
    query = query.select_from(joined.outerjoin(name_facts, is_part)).where(entities.c.urn == urn)
    rows = [row for row in db.execute(query) if row.workspace == workspace]
    return (
        sorted({row.value for row in rows if row.value}),
        sorted(ReportedName(r.namespace, r.name) for r in rows if r.kind == NameKind.DATASET),
    )
