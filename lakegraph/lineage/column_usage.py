"""Works out which of a dataset's columns each of its queries read."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias, TypeVar

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.usage import Tally
from lakegraph.store.column_renames import read_column_histories_by_urn
from lakegraph.store.column_types import among
from lakegraph.store.tables import entities, entity_names
from lakegraph.store.usage import read_shapes

K = TypeVar("K")
# By the lower-case name of a top-level column. Those whose columns are not known are under None.
TalliesByColumn: TypeAlias = Mapping[str | None, Sequence[Tally]]


def tallies_by_column(
    db: Connection, workspace: str, wanted: Mapping[K, tuple[str, Sequence[Tally]]]
) -> dict[K, TalliesByColumn]:
    """Group tallies by the columns that they read. Each list comes with its dataset's URN."""
    shape_ids = {each.shape_id for _, its in wanted.values() for each in its if each.shape_id}
    shapes = read_shapes(db, shape_ids)
    query = select(entities.c.urn, entity_names.c.name_id, entities.c.workspace).join(entity_names)
    rows = db.execute(query.where(among(entities.c.urn, {urn for urn, _ in wanted.values()})))
    names = grouped_pairs((urn, id_) for urn, id_, its in rows if its == workspace)
    histories = read_column_histories_by_urn(db, names)

    def columns_of(tally: Tally, urn: str) -> Collection[str | None]:
        by_name = shapes[tally.shape_id].columns if tally.shape_id in shapes else {}
        lists = [by_name[id_] for id_ in names.get(urn, ()) if id_ in by_name]
        if not lists or None in lists:
            return [None]
        used = {column for columns in lists for column in columns or ()}
        if history := histories.get((workspace, urn)):
            return {history.follow([column], tally.first_at)[0].lower() for column in used}
        return used

    return {
        key: grouped_pairs((column, each) for each in tallies for column in columns_of(each, urn))
        for key, (urn, tallies) in wanted.items()
    }
