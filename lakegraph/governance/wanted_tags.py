"""The tags that a policy engine should have: the governed ones that people confirmed."""

from collections.abc import Iterator

from sqlalchemy import Connection, Text, cast, func, or_, select, true

from lakegraph.governance.policy_engine import Resource, Tagging
from lakegraph.model.annotations import Attribute, GovernedTags
from lakegraph.model.batches import grouped
from lakegraph.model.paths import split_name
from lakegraph.store.annotations import confirmed_members, read_notes
from lakegraph.store.column_types import among
from lakegraph.store.tables import (
    annotations,
    bindings,
    catalogs,
    engines,
    entities,
    entity_names,
    relations,
    schemas,
)
from lakegraph.topology.engines import ConfiguredEngine


def wanted_taggings(
    db: Connection,
    engine: ConfiguredEngine,
    workspace: str,
    governed: GovernedTags,
    authority: str | None,
) -> set[Tagging]:
    """A table that was dropped keeps its tags, so that it is protected as soon as it returns."""
    a = annotations.c
    text = func.lower(cast(a.value, Text))
    # Only to read less. JSON may spell other characters by escapes.
    may_be_governed = or_(
        *(
            text.contains(tag.lower()) if tag.isascii() and tag.isalnum() else true()
            for tag in governed.all
        )
    )
    tagged = select(entities.c.urn).join(entity_names)
    tagged = tagged.join(annotations, a.name_id == entity_names.c.name_id)
    urns = set(db.scalars(tagged.where(a.attribute == Attribute.TAGS, may_be_governed)))
    places = grouped(_places(db, engine, urns), lambda place: place[0])
    return {
        Tagging(tuple(map(str.lower, (*resource, *(split_name(path)[:1] if path else ())))), tag)
        for (urn, path), notes in read_notes(db, workspace, Attribute.TAGS, places).items()
        for tag in governed.among(confirmed_members(notes, authority))
        for _, resource in places[urn]
    }


def _places(
    db: Connection, engine: ConfiguredEngine, urns: set[str]
) -> Iterator[tuple[str, Resource]]:
    """A view on a shared metastore has one in each catalog."""
    listed = catalogs.join(bindings).join(engines, engines.c.id == bindings.c.engine_id)
    parts = [bindings.c.name_in_engine]
    for table in (catalogs, schemas, relations):
        if table is not catalogs:
            listed, parts = listed.join(table), [*parts, table.c.name]
        query = select(table.c.urn, *parts).select_from(listed)
        for urn, *resource in db.execute(
            query.where(engines.c.name == engine.name, among(table.c.urn, urns))
        ):
            yield urn, tuple(resource)
