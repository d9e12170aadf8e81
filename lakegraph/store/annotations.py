"""Reads the annotations stored under any of an entity's names, and the vocabulary they refer to."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, bindparam, select, union

from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Column, Entity, Schema, Table
from lakegraph.model.provenance import OriginKind
from lakegraph.model.urn import UrnScheme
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
from lakegraph.store.annotation_rows import EDITED, Annotation, AnnotationTarget, Located
from lakegraph.store.column_types import among
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.renamed_annotations import after_renames
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    annotations,
    contacts,
    definitions,
    entities,
    entity_names,
    relations,
    schemas,
)
from lakegraph.store.transaction import Revision

# The value of an edit that withdraws the edits made under an entity's other names.
CLEARED = False
_TYPES = {type_.kind: type_ for type_ in (GlossaryTerm, Domain, PropertyDefinition)}


_A = annotations.c
_BY_URN = (
    select(entities.c.workspace, _A.attribute, entities.c.urn, _A.column_path)
    .add_columns(_A.id, _A.name_id, _A.source, _A.value, _A.observed_at, entity_names.c.renamed_at)
    .select_from(entities.join(entity_names))
    .join(annotations, _A.name_id == entity_names.c.name_id)
    .where(among(entities.c.urn))
)
_OF_ONE_ATTRIBUTE = _BY_URN.where(_A.attribute == bindparam("attribute"))


def read_annotations(
    db: Connection, workspace: str, attribute: Attribute, urns: Iterable[str]
) -> dict[AnnotationTarget, list[Annotation]]:
    found = _in_order(
        db, db.execute(_OF_ONE_ATTRIBUTE, {"keys": set(urns), "attribute": attribute})
    )
    return grouped_pairs((each.subject, each) for owner, _, each in found if owner == workspace)


def _in_order(db: Connection, rows: Iterable[Any]) -> list[Located]:
    """Return annotations as renames have left them: sources before edits, and older first."""
    found = [(row[0], row[1], Annotation(AnnotationTarget(*row[2:4]), *row[4:])) for row in rows]
    found.sort(key=lambda it: (it[2].is_edit, it[2].observed_at, str(it[2].value)))
    return after_renames(db, found)


# An entity's annotations by workspace and attribute, and then by column path. The path is empty for
# the entity itself.
EntityAnnotations: TypeAlias = Mapping[tuple[str, str], Mapping[str, Sequence[Annotation]]]
_NO_ANNOTATIONS: EntityAnnotations = {}


def _read_by_urn(db: Connection, urns: Collection[str]) -> Mapping[str, EntityAnnotations]:
    found: dict[str, dict[tuple[str, str], dict[str, list[Annotation]]]] = {}
    for workspace, attribute, each in _in_order(db, db.execute(_BY_URN, {"keys": urns})):
        by_path = found.setdefault(each.subject.urn, {}).setdefault((workspace, attribute), {})
        by_path.setdefault(each.subject.column_path, []).append(each)
    return dict.fromkeys(urns, _NO_ANNOTATIONS) | found


def _weigh(stored: EntityAnnotations) -> int:
    lists = (annotated for by_path in stored.values() for annotated in by_path.values())
    return 100 + sum(900 + len(str(each.value)) for each in chain.from_iterable(lists))


ENTITY_ANNOTATIONS = CachedQuery(Revision.ENTITIES, _read_by_urn, _weigh)
# The URNs of all that can have annotations, whether or not it has an entity yet.
ANNOTATABLE_URNS = select(
    union(*(select(each.c.urn) for each in (entities, relations, schemas))).subquery()
)


def members(stored: Sequence[Annotation]) -> list[str]:
    """Return the current tags or owners. An annotation maps a removed name to false."""
    merged = {item: is_present for each in stored for item, is_present in each.value.items()}
    return sorted(item for item, is_present in merged.items() if is_present)


def confirmed_members(stored: Sequence[Annotation], authority: str | None) -> list[str]:
    """Return the current members that a user set, here or in the write-back source."""
    by_users = (each for each in stored if each.source in (EDITED, authority))
    return sorted(set(members(stored)).intersection(members(list(by_users))))


def current_edit(stored: Sequence[Annotation]) -> Annotation | None:
    """Return the edit that currently applies, if any, for an attribute with a single value."""
    return stored[-1] if stored and stored[-1].is_edit and stored[-1].value is not CLEARED else None


class ChosenDescription(NamedTuple):
    text: str | None
    kind: OriginKind
    # None for a comment, and if there is no description.
    annotation: Annotation | None


def chosen_description(comment: str | None, stored: Sequence[Annotation]) -> ChosenDescription:
    """Choose the description to show.

    A user's edit wins, whether it was made here or in a source. Next is the engine's comment, and
    last a source's latest text. A source's value is its text or, if that was edited in the source,
    both the edited and the original text.
    """
    if edit := current_edit(stored):
        return ChosenDescription(str(edit.value), OriginKind.EDIT, edit)
    reported = [each for each in reversed(stored) if not each.is_edit]
    edited = next((each for each in reported if isinstance(each.value, dict)), None)
    if edited and edited.value["edited"] is not None:
        return ChosenDescription(edited.value["edited"], OriginKind.SOURCE_EDIT, edited)
    for each in () if comment else reported:
        if text := each.value.get("original") if isinstance(each.value, dict) else each.value:
            return ChosenDescription(text, OriginKind.SOURCE, each)
    return ChosenDescription(comment or None, OriginKind.COMMENT, None)


def description_of(comment: str | None, stored: Sequence[Annotation]) -> str | None:
    return chosen_description(comment, stored).text if stored else comment or None


def property_values(stored: Sequence[Annotation]) -> dict[str, list[str]]:
    """Return the current values by property key. A cleared property is stored as an empty list."""
    merged = {key: values for each in stored for key, values in each.value.items()}
    return {key: values for key, values in merged.items() if values}


async def read_with_ancestors(
    store: Store, workspace: str, attribute: Attribute, entities: Collection[Entity]
) -> dict[Entity, list[Sequence[Annotation]]]:
    """Return each entity's annotations, then those of its dataset, schema and catalog in turn."""
    chains = {entity: _with_ancestors(entity) for entity in entities}
    urns = {subject.urn for ancestry in chains.values() for subject in ancestry}
    by_subject = {
        AnnotationTarget(urn, path): stored
        for urn, by_kind in (await store.cached(ENTITY_ANNOTATIONS, urns)).items()
        for path, stored in by_kind.get((workspace, attribute), {}).items()
    }
    return {
        e: [by_subject.get(subject, ()) for subject in ancestry] for e, ancestry in chains.items()
    }


def _with_ancestors(entity: Entity) -> list[AnnotationTarget]:
    ancestors: list[AnnotationTarget] = []
    match entity:
        case Column():
            ancestors = _with_ancestors(entity.dataset)
        case Table():
            # The table's home is used, so that a shared view has the same owners through every
            # catalog.
            scheme, (catalog, schema, _) = entity.schema.catalog.scheme, entity.named_path
            ancestors = list(container_targets(scheme, catalog, schema))
        case Schema():
            ancestors = [AnnotationTarget(entity.catalog.urn)]
    return [AnnotationTarget.of(entity), *ancestors]


@lru_cache(maxsize=4096)
def container_targets(scheme: UrnScheme, catalog: str, schema: str) -> tuple[AnnotationTarget, ...]:
    urns = scheme.container(catalog, schema), scheme.container(catalog)
    return tuple(map(AnnotationTarget, urns))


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
