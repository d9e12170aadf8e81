"""Reads the renames of columns, which are applied to stored paths whenever those are read."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import attempt
from lakegraph.model.lineage import SNAPSHOT_SOURCE
from lakegraph.model.paths import folded_path, qualified_name, split_name
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_renames, entities, entity_names

Path = tuple[str, ...]

_E, _N, _C = entities.c, entity_names.c, column_renames.c
_RENAMES = select(
    _N.entity_id, _C.id, *_C["old_path", "new_path", "source", "renamed_at", "confirmed_at"]
)
_RENAMES = _RENAMES.where(_N.name_id == _C.name_id, _C.confirmed_at.is_not(None))
_BY_ID = _RENAMES.where(among(_N.entity_id))
_NAMED = entity_names.alias().c
_BY_URN = _RENAMES.add_columns(_E.workspace, _NAMED.own_urn.label("urn")).where(
    among(_NAMED.own_urn), _NAMED.entity_id == _E.id, _N.entity_id == _E.id
)


class ColumnHistory:
    """The confirmed renames of one dataset's columns."""

    def __init__(self, rows: Sequence[Any]) -> None:
        rows = list({row.id: row for row in rows}.values())
        # What ids have shown is often reported too, and a swap must not be applied twice.
        by_ids = {folded_path(row.old_path) for row in rows if row.source == SNAPSHOT_SOURCE}
        once = (
            r for r in rows if r.source == SNAPSHOT_SOURCE or folded_path(r.old_path) not in by_ids
        )
        time = attrgetter("renamed_at")
        # Those of one instant happened together. The deepest comes first.
        self._batches = [
            sorted(batch, key=lambda row: (-len(row.old_path), row.new_path))
            for _, batch in groupby(sorted(once, key=time), time)
        ]

    def follow(self, path: Sequence[str], since: datetime, *, is_edit: bool = False) -> Path:
        """Return today's path of the column that had this one at that time.

        Users edit what the snapshot shows, which has the old name until a rename is confirmed.
        """
        moves = [tuple(path), *(moved for moved, _ in self._moves(path, since, is_edit))]
        return moves[-1]

    def follow_text(self, text: str, since: datetime) -> tuple[str, datetime | None]:
        """Follow the dotted path in an edit. Returns too when it last moved, if it has."""
        path = attempt(split_name, text)
        moves = list(self._moves(path, since, True)) if isinstance(path, tuple) else []
        return (qualified_name(moves[-1][0]), moves[-1][1]) if moves else (text, None)

    def _moves(
        self, path: Sequence[str], since: datetime, is_edit: bool
    ) -> Iterator[tuple[Path, datetime]]:
        for batch in self._batches:
            for row in batch:
                depth, at = len(row.old_path), row.confirmed_at if is_edit else row.renamed_at
                if at > since and folded_path(path[:depth]) == folded_path(row.old_path):
                    yield (path := (*row.new_path, *path[depth:])), at
                    break

    def paths_of(self, text: str) -> set[str]:
        """Return every dotted, lower-cased path that the column at this one has had."""
        paths = {text}
        for batch in reversed(self._batches):
            moves = [(folded_path(row.old_path), folded_path(row.new_path)) for row in batch]
            paths |= {
                old + path[len(new) :]
                for path in paths
                for old, new in moves
                if f"{path}.".startswith(f"{new}.")
            }
        return paths

    def follow_fields(
        self, fields: Sequence[Field], since: datetime, within: Path = ()
    ) -> tuple[Field, ...]:
        """Rename the columns of a schema that was reported at that time."""
        return tuple(
            field._replace(
                name=self.follow((*within, field.name), since)[-1],
                members=self.follow_fields(field.members, since, (*within, field.name)),
            )
            for field in fields
        )


def read_column_histories(db: Connection, ids: Collection[int]) -> dict[int, ColumnHistory]:
    """Read the history of each of these entities that has one."""
    rows = db.execute(_BY_ID, {"keys": ids}).all() if ids else ()
    return {id_: ColumnHistory(its) for id_, its in grouped(rows, attrgetter("entity_id")).items()}


def read_column_histories_by_urn(
    db: Connection, urns: Collection[str]
) -> dict[tuple[str, str], ColumnHistory]:
    """Read the same, by workspace and by the URN of any of a dataset's names."""
    rows = db.execute(_BY_URN, {"keys": urns}).all() if urns else ()
    by_entity = grouped(rows, attrgetter("workspace", "urn"))
    return {key: ColumnHistory(its) for key, its in by_entity.items()}
