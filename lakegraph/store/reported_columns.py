"""Reads the columns that sources reported for datasets, under any of their names."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from lakegraph.model.entities import Field
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, read_facts
from lakegraph.store.snapshot import fields_from_json
from lakegraph.store.tables import entity_names


def read_reported_columns(
    db: Connection, ids: Collection[int], fact: Fact = Fact.COLUMNS
) -> dict[int, tuple[Field, ...]]:
    """Read the latest column list of each entity that has one."""
    query = select(entity_names.c.name_id, entity_names.c.entity_id)
    entity_of = dict(db.execute(query.where(among(entity_names.c.entity_id, ids))).all())
    reported = sorted(read_facts(db, entity_of, fact).items(), key=lambda pair: pair[1].recency)
    latest = {entity_of[name_id]: each.value for name_id, each in reported}
    return {id_: fields_from_json(value) for id_, value in latest.items() if value}
