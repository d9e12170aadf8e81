"""The terms that a document is filed under."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from lakegraph.model import entities
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.paths import folded_path
from lakegraph.model.vocabulary import Domain
from lakegraph.search.fields import Field, Said
from lakegraph.search.subjects import Subject
from lakegraph.search.words import run_together, words_in_order, words_of
from lakegraph.store.annotations import description_of, edit_in_force, members, property_values
from lakegraph.store.documents import Flag, Key

LONGEST_COUNTED_NAME = 8
_TEMPORARY = {"tmp", "temp", "bak", "bkp", "backup", "backups", "scratch", "sandbox"}
# Only at the end: `ad_copy_results` and `test_scores` are what they say.
_LEFT_OVER = {"old", "copy", "test"}
_INTERMEDIATE = {"stg", "int", "staging", "intermediate", "raw"}
_INTERMEDIATE_PLACES = _INTERMEDIATE | {"landing", "bronze"}


def own_terms(subject: Subject) -> Iterator[str]:
    name = words_in_order(subject.name)
    yield from subject.terms
    yield Key.KIND.term(subject.kind)
    yield Key.PLATFORM.term(subject.platform)
    yield Key.NAME.term(run_together(subject.name))
    yield Key.NAME_LENGTH.term(min(len(name), LONGEST_COUNTED_NAME))
    yield from _words(Field.NAME, [subject.name])
    yield from _words(Field.PLACE, [subject.place])
    if subject.comment:
        yield Key.FLAG.term(Flag.COMMENTED)
        yield from _words(Field.COMMENT, [subject.comment])
    columns = [column for _, column in _flattened(subject.columns)]
    yield from _words(Field.COLUMN, (column.name for column in columns))
    yield from _words(Field.COLUMN_DESCRIPTION, (column.comment for column in columns))
    yield from map(Key.FLAG.term, _standing_by_name(name, words_of(subject.place)))


def said_terms(subject: Subject, said: Said) -> Iterator[str]:
    notes = said.of(Attribute.DESCRIPTION)
    if (text := description_of(subject.comment, notes)) != subject.comment:
        yield Key.FLAG.term(Flag.REDESCRIBED)
        if text and text.strip():
            yield Key.FLAG.term(Flag.DESCRIBED)
            yield from _words(Field.DESCRIPTION, [text])
    yield from _words(Field.TAG, said.tags())
    yield from _words(Field.TERM, said.term_names())
    yield from map(Key.TAG.term, said.tags())
    yield from map(Key.OWNER.term, members(said.of(Attribute.OWNERS)))
    yield from (Key.TERM.term(term.key) for term in said.terms())
    yield from _curation_terms(said)
    if said.column_paths():
        yield from _column_terms(subject, said)


def property_value(key: str, value: str) -> str:
    return f"{key} {hashlib.blake2b(value.encode(), digest_size=16).hexdigest()}"


def _column_terms(subject: Subject, said: Said) -> Iterator[str]:
    by_path = grouped(_flattened(subject.columns), lambda each: folded_path(each[0]))
    for path in said.column_paths():
        notes = said.of(Attribute.DESCRIPTION, path)
        described = description_of(None, notes)
        yield from map(Key.COLUMN_TAG.term, said.tags(path))
        yield from (Key.COLUMN_TERM.term(term.key) for term in said.terms(path))
        yield from _words(Field.COLUMN_LABEL, said.labels(path))
        yield from _words(Field.COLUMN_DESCRIPTION, [described])
        comments = [column.comment for _, column in by_path.get(path, ())]
        if not comments or (notes and any(comments)):
            yield Key.FLAG.term(Flag.COLUMNS_OVERRATED)


def _curation_terms(said: Said) -> Iterator[str]:
    if edit := edit_in_force(said.of(Attribute.DOMAIN)):
        yield from (Key.DOMAIN.term(d.key) for d in said.vocabulary.of(Domain, [edit.value]))
    if edit_in_force(said.of(Attribute.CERTIFICATION)):
        yield Key.FLAG.term(Flag.CERTIFIED)
    if edit_in_force(said.of(Attribute.DEPRECATION)):
        yield Key.FLAG.term(Flag.DEPRECATED)
    if edit := edit_in_force(said.of(Attribute.CONFIRMATION)):
        yield Key.CONFIRMED.term(edit.observed_at.toordinal())
    for key, values in property_values(said.of(Attribute.PROPERTIES)).items():
        yield from (Key.PROPERTY.term(property_value(key, value)) for value in values)


def _standing_by_name(name: Sequence[str], place: frozenset[str]) -> Iterator[Flag]:
    undated = [word for word in name if not word.isdigit()]
    if _TEMPORARY.intersection([*name, *place]) or _LEFT_OVER.intersection(undated[1:][-1:]):
        yield Flag.TEMPORARY
    elif _INTERMEDIATE.intersection(name[:1]) or _INTERMEDIATE_PLACES & place:
        yield Flag.INTERMEDIATE


def _flattened(
    fields: Iterable[entities.Field], within: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], entities.Field]]:
    for field in fields:
        yield (parts := (*within, field.name)), field
        if field.members:
            yield from _flattened(field.members, parts)


def _words(field: Field, texts: Iterable[str | None]) -> list[str]:
    start, end = Key.WORD.term(""), f" {field}"
    return [start + word + end for word in set().union(*map(field.words_in, filter(None, texts)))]
