"""Works out the terms that a document is indexed under."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from lakegraph.model import entities
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.batches import grouped
from lakegraph.model.paths import folded_path
from lakegraph.model.vocabulary import Domain
from lakegraph.search.documents import Document
from lakegraph.search.fields import Field, WorkspaceAnnotations
from lakegraph.search.words import initials, normalized_name, words_in_order, words_of
from lakegraph.store.annotations import current_edit, description_of, members, property_values
from lakegraph.store.search_index import Flag, Key

LONGEST_COUNTED_NAME = 8
_COLUMN = Key.COLUMN.term("")
_TEMPORARY = {"tmp", "temp", "bak", "bkp", "backup", "backups", "scratch", "sandbox"}
# These count only at the end of a name: `ad_copy_results` and `test_scores` are ordinary tables.
_LEFTOVER_SUFFIXES = {"old", "copy", "test"}
_INTERMEDIATE = {"stg", "int", "staging", "intermediate", "raw"}
_INTERMEDIATE_CONTAINERS = _INTERMEDIATE | {"landing", "bronze"}


def entity_terms(document: Document) -> Iterator[str]:
    """Yield the terms from what an engine or source reports about an entity."""
    name = words_in_order(document.name)
    yield from document.terms
    yield Key.KIND.term(document.kind)
    yield Key.PLATFORM.term(document.platform)
    yield Key.NAME.term(normalized_name(document.name))
    yield Key.INITIALS.term(initials(document.name))
    yield Key.NAME_LENGTH.term(min(len(name), LONGEST_COUNTED_NAME))
    yield from _words(Field.NAME, [document.name])
    yield from _words(Field.CONTAINER, [document.container])
    if document.comment:
        yield Key.FLAG.term(Flag.COMMENTED)
        yield from _words(Field.COMMENT, [document.comment])
    for column in document.columns:
        if _is_named(document, column):
            yield _COLUMN + column.name
        else:
            yield from _words(Field.COLUMN, (each.name for _, each in _flattened([column])))
    comments = (column.comment for _, column in _flattened(document.columns))
    yield from _words(Field.COLUMN_DESCRIPTION, comments)
    yield from map(Key.FLAG.term, _flags_from_name(name, words_of(document.container)))


def annotation_terms(document: Document, annotations: WorkspaceAnnotations) -> Iterator[str]:
    """Yield the terms from one workspace's annotations."""
    descriptions = annotations.of(Attribute.DESCRIPTION)
    if (text := description_of(document.comment, descriptions)) != document.comment:
        yield Key.FLAG.term(Flag.REDESCRIBED)
        if text and text.strip():
            yield Key.FLAG.term(Flag.DESCRIBED)
            yield from _words(Field.DESCRIPTION, [text])
    yield from _words(Field.TAG, annotations.tags())
    yield from _words(Field.TERM, annotations.term_names())
    yield from map(Key.TAG.term, annotations.tags())
    owners = members(annotations.of(Attribute.OWNERS))
    yield from map(Key.OWNER.term, owners)
    yield from _words(Field.OWNER, (Owner.parse(owner).name for owner in owners))
    yield from (Key.TERM.term(term.key) for term in annotations.terms())
    yield from _curation_terms(annotations)
    if annotations.column_paths():
        yield from _column_terms(document, annotations)


def spread(term: str) -> list[str]:
    """Return the terms that one in a document's entry stands for.

    Many documents have a column of one name, so its words are worked out once for them all.
    """
    if not term.startswith(_COLUMN):
        return [term]
    name = term.removeprefix(_COLUMN)
    return _words(Field.COLUMN, [name], name)


def property_value(key: str, value: str) -> str:
    return f"{key} {hashlib.blake2b(value.encode(), digest_size=16).hexdigest()}"


def _column_terms(document: Document, annotations: WorkspaceAnnotations) -> Iterator[str]:
    by_path = grouped(_flattened(document.columns), lambda each: folded_path(each[0]))
    for path in annotations.column_paths():
        descriptions = annotations.of(Attribute.DESCRIPTION, path)
        described = description_of(None, descriptions)
        columns = by_path.get(path, ())
        named = (c.name if not parts[1:] and _is_named(document, c) else "" for parts, c in columns)
        for name in set(named) or [""]:
            yield from (Key.COLUMN_TAG.term(f"{tag}\n{name}") for tag in annotations.tags(path))
            yield from (Key.COLUMN_TERM.term(f"{t.key}\n{name}") for t in annotations.terms(path))
            yield from _words(Field.COLUMN_LABEL, annotations.labels(path), name)
        yield from _words(Field.COLUMN_DESCRIPTION, [described])
        if not columns or (descriptions and any(column.comment for _, column in columns)):
            yield Key.FLAG.term(Flag.COLUMNS_UNSURE)


def _is_named(document: Document, column: entities.Field) -> bool:
    """Tell whether a top-level column's name alone decides who sees it, and so is in its terms."""
    return not (column.members or column.name in document.inferred or "\n" in column.name)


def _curation_terms(annotations: WorkspaceAnnotations) -> Iterator[str]:
    if edit := current_edit(annotations.of(Attribute.DOMAIN)):
        yield from (Key.DOMAIN.term(d.key) for d in annotations.vocabulary.of(Domain, [edit.value]))
    if current_edit(annotations.of(Attribute.CERTIFICATION)):
        yield Key.FLAG.term(Flag.CERTIFIED)
    if current_edit(annotations.of(Attribute.DEPRECATION)):
        yield Key.FLAG.term(Flag.DEPRECATED)
    if edit := current_edit(annotations.of(Attribute.CONFIRMATION)):
        yield Key.CONFIRMED.term(edit.observed_at.toordinal())
    for key, values in property_values(annotations.of(Attribute.PROPERTIES)).items():
        yield from (Key.PROPERTY.term(property_value(key, value)) for value in values)


def _flags_from_name(name: Sequence[str], container: frozenset[str]) -> Iterator[Flag]:
    suffix = [word for word in name if not word.isdigit()][1:][-1:]
    if _TEMPORARY.intersection([*name, *container]) or _LEFTOVER_SUFFIXES.intersection(suffix):
        yield Flag.TEMPORARY
    elif _INTERMEDIATE.intersection(name[:1]) or _INTERMEDIATE_CONTAINERS & container:
        yield Flag.INTERMEDIATE


def _flattened(
    fields: Iterable[entities.Field], within: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], entities.Field]]:
    for field in fields:
        yield (parts := (*within, field.name)), field
        if field.members:
            yield from _flattened(field.members, parts)


def _words(field: Field, texts: Iterable[str | None], column_name: str = "") -> list[str]:
    start, end = field.key.term(""), f" {field}\n{column_name}"
    return [start + word + end for word in set().union(*map(field.words_in, filter(None, texts)))]
