"""The places where a word can stand, and the text that people gave each."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Attribute
from lakegraph.model.vocabulary import GlossaryTerm, Vocabulary
from lakegraph.search.words import words_of, words_of_name
from lakegraph.store.annotations import Note, Notes, members


class Field(StrEnum):
    NAME = "name"
    # What a qualified name has before the name.
    PLACE = "place"
    TERM = "term"
    TAG = "tag"
    DESCRIPTION = "text"
    # The engine's description, which is the same in every workspace.
    COMMENT = "comment"
    COLUMN = "col"
    COLUMN_LABEL = "col-label"
    COLUMN_DESCRIPTION = "col-text"

    @property
    def is_of_a_column(self) -> bool:
        return self.startswith(Field.COLUMN)

    @property
    def words_in(self) -> Callable[[str], frozenset[str]]:
        return words_of_name if self in (Field.NAME, Field.COLUMN) else words_of


class Said(NamedTuple):
    """What one workspace says of one entity and its columns."""

    notes: Notes
    workspace: str
    vocabulary: Vocabulary

    def of(self, attribute: Attribute, path: str = "") -> Sequence[Note]:
        return self.notes.get((self.workspace, attribute), {}).get(path, ())

    def column_paths(self) -> set[str]:
        ours = (paths for key, paths in self.notes.items() if key[0] == self.workspace)
        return {path for paths in ours for path in paths if path}

    def tags(self, path: str = "") -> list[str]:
        return members(self.of(Attribute.TAGS, path))

    def terms(self, path: str = "") -> list[GlossaryTerm]:
        return self.vocabulary.of(GlossaryTerm, members(self.of(Attribute.TERMS, path)))

    def term_names(self, path: str = "") -> Iterator[str]:
        return (name for term in self.terms(path) for name in (term.name, *term.synonyms))

    def labels(self, path: str) -> list[str]:
        return [*self.tags(path), *self.term_names(path)]
