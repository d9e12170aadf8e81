"""The fields that a word can be found in, and the annotations that fill them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import Column
from lakegraph.model.paths import folded_path
from lakegraph.model.vocabulary import GlossaryTerm, Vocabulary
from lakegraph.search.words import name_words, words_of
from lakegraph.store.annotation_rows import Annotation
from lakegraph.store.annotations import EntityAnnotations, description_of, members
from lakegraph.store.search_index import ColumnPostings, Key


class Field(StrEnum):
    """A part of a document that has words. The values are stored in the index."""

    NAME = "name"
    # The part of a qualified name before the name itself, such as the catalog and schema.
    CONTAINER = "place"
    TERM = "term"
    TAG = "tag"
    OWNER = "owner"
    DESCRIPTION = "text"
    # The engine's description, which is the same in every workspace.
    COMMENT = "comment"
    COLUMN = "col"
    COLUMN_LABEL = "col-label"
    COLUMN_DESCRIPTION = "col-text"

    @property
    def is_column_field(self) -> bool:
        return self.startswith(Field.COLUMN)

    @property
    def key(self) -> Key:
        return Key.COLUMN_WORD if self is Field.COLUMN else Key.WORD

    @property
    def words_in(self) -> Callable[[str], frozenset[str]]:
        return name_words if self in (Field.NAME, Field.COLUMN) else words_of


class WorkspaceAnnotations(NamedTuple):
    """One workspace's annotations of one entity and its columns."""

    stored: EntityAnnotations
    workspace: str
    vocabulary: Vocabulary

    def of(self, attribute: Attribute, path: str = "") -> Sequence[Annotation]:
        return self.stored.get((self.workspace, attribute), {}).get(path, ())

    def column_paths(self) -> set[str]:
        in_workspace = (paths for key, paths in self.stored.items() if key[0] == self.workspace)
        return {path for paths in in_workspace for path in paths if path}

    def tags(self, path: str = "") -> list[str]:
        return members(self.of(Attribute.TAGS, path))

    def terms(self, path: str = "") -> list[GlossaryTerm]:
        return self.vocabulary.of(GlossaryTerm, members(self.of(Attribute.TERMS, path)))

    def term_names(self, path: str = "") -> Iterator[str]:
        return (name for term in self.terms(path) for name in (term.name, *term.synonyms))

    def labels(self, path: str) -> list[str]:
        return [*self.tags(path), *self.term_names(path)]


@dataclass(eq=False)
class ColumnMatch:
    """A test of a column: it has one of these words in a field, or one of these tags or terms."""

    # A column field, `Key.COLUMN_TAG` or `Key.COLUMN_TERM`.
    field: Field | Key
    values: frozenset[str]
    # What the index has for those values.
    postings: Sequence[ColumnPostings] = ()


class AnnotatedColumns(NamedTuple):
    """Columns of one dataset, nested ones too, with the dataset's annotations."""

    columns: Sequence[Column]
    annotations: WorkspaceAnnotations

    def matching(self, match: ColumnMatch) -> list[Column]:
        return [c for c, values in self.values(match.field) if not match.values.isdisjoint(values)]

    def values(self, field: Field | Key) -> Iterator[tuple[Column, Collection[str]]]:
        """Yield the columns that have anything in this field, each with its words or labels."""
        columns, annotations = self
        if field is Field.COLUMN:
            yield from ((column, name_words(column.name)) for column in columns)
            return
        annotated = annotations.column_paths()
        for column in columns:
            path = folded_path(column.parts) if annotated else None
            if path is None or path not in annotated:
                if field is Field.COLUMN_DESCRIPTION and column.comment:
                    yield column, words_of(column.comment)
            elif field is Field.COLUMN_DESCRIPTION:
                text = description_of(column.comment, annotations.of(Attribute.DESCRIPTION, path))
                yield column, words_of(text or "")
            elif field is Field.COLUMN_LABEL:
                yield column, [w for label in annotations.labels(path) for w in words_of(label)]
            elif field is Key.COLUMN_TAG:
                yield column, annotations.tags(path)
            else:
                yield column, [term.key for term in annotations.terms(path)]
