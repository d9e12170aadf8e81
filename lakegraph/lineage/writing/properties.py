"""Writes the properties that a source defines. One that a person has saved is left alone."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.store.tables import definitions
from lakegraph.store.transaction import Transaction
from lakegraph.store.vocabulary import details_of


def write_properties(
    tx: Transaction, workspace: str, source: str, said: Sequence[PropertyDefinition], is_all: bool
) -> None:
    rows = tx.db.execute(select(definitions).filter_by(workspace=workspace)).all()
    own = {row.key: row for row in rows if row.source == source}
    fresh = {each.key: each for each in said}
    foreign = {row.key for row in rows} - own.keys()
    leaving = {key for key in own if key in fresh or is_all}
    taken = {
        row.details["name"].casefold()
        for row in rows
        if row.kind == PropertyDefinition.kind and not row.is_removed and row.key not in leaving
    }
    wanted = [{"key": key, "is_removed": True} for key in leaving - fresh.keys()]
    for key in sorted(fresh.keys() - foreign):
        defined = fresh[key]
        if defined.name.casefold() in taken:
            defined = replace(defined, name=f"{defined.name} ({key})")
        taken.add(defined.name.casefold())
        details = details_of(replace(defined, allowed_values=list(defined.allowed_values)))
        place = {"workspace": workspace, "key": key, "kind": defined.kind, "source": source}
        wanted.append(place | {"details": details, "is_removed": False})
    tx.reconcile(definitions, ["key"], [own[key] for key in leaving], wanted)
