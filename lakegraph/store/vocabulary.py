"""Reads a workspace's definitions and its owners' contacts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Owner
from lakegraph.model.vocabulary import (
    Contact,
    ContactKind,
    Definition,
    Domain,
    GlossaryTerm,
    PropertyDefinition,
    PropertyType,
    Stewarded,
    Vocabulary,
)
from lakegraph.store.annotations import Annotation, current_edit
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import contacts, definitions
from lakegraph.store.transaction import Revision

_TYPES = {type_.kind: type_ for type_ in (GlossaryTerm, Domain, PropertyDefinition)}


def definition_of(row: Any) -> Definition:
    details = dict(row.details)
    if "stewards" in details:
        details["stewards"] = list(map(Owner.parse, details["stewards"]))
    if "type" in details:
        details["type"] = PropertyType(details["type"])
    return _TYPES[row.kind](row.key, **details)


def details_of(definition: Definition) -> dict[str, Any]:
    details = {name: value for name, value in vars(definition).items() if name != "key"}
    if isinstance(definition, Stewarded):
        details["stewards"] = list(map(str, definition.stewards))
    return details


def read_vocabulary(db: Connection, workspace: str) -> Vocabulary:
    defined = select(definitions).filter_by(workspace=workspace, is_removed=False)
    return Vocabulary(
        {row.key: definition_of(row) for row in db.execute(defined)},
        {
            Owner.parse(row.owner): [Contact(ContactKind(c["kind"]), c["value"]) for c in row.ways]
            for row in db.execute(select(contacts).filter_by(workspace=workspace))
        },
    )


def keys_defined_by(db: Connection, workspace: str, source: str) -> set[str]:
    return set(db.scalars(select(definitions.c.key).filter_by(workspace=workspace, source=source)))


def _vocabularies(db: Connection, workspaces: Collection[str]) -> Mapping[str, Vocabulary]:
    return {workspace: read_vocabulary(db, workspace) for workspace in workspaces}


_VOCABULARIES = CachedQuery(
    Revision.VOCABULARY, _vocabularies, lambda each: 300 + 3 * len(repr(each))
)


async def vocabulary_of(store: Store, workspace: str) -> Vocabulary:
    return (await store.cached(_VOCABULARIES, [workspace]))[workspace]


def nearest_domain(vocabulary: Vocabulary, chain: Sequence[Sequence[Annotation]]) -> Domain | None:
    """Return the first domain in `chain`: an entity's annotations, then each ancestor's."""
    keys = [edit.value for edit in filter(None, map(current_edit, chain))]
    return next((domain for key in keys for domain in vocabulary.of(Domain, [key])), None)
