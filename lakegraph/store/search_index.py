"""The search index: document ids, terms, and for each term the bitmap of its documents.

A table's document has the table's own id, so the tables that a caller sees and those that a word
matches can be intersected directly. A workspace's postings add to the installation's.
"""

from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum, StrEnum
from typing import TypeAlias

from pyroaring import AbstractBitMap, FrozenBitMap

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.paths import column_path

NO_DOCUMENTS = FrozenBitMap()

Documents: TypeAlias = AbstractBitMap
# The documents of one key's terms, by the term's value.
Postings: TypeAlias = Mapping[str, Documents]


class Range(IntEnum):
    """The offset that is added to a row's id to give its document id, for each kind of row."""

    TABLES = 0
    SCHEMAS = 2**30
    CATALOGS = 2**30 + 2**29
    # The entities that only sources reported.
    ENTITIES = 2**31

    @classmethod
    def of(cls, document: int) -> "Range":
        return max(each for each in cls if each <= document)


class Key(StrEnum):
    """The key of a search term. A term is a key and a value.

    A term that comes from a column ends with a line break, and then with that column's name if the
    name alone decides who sees the column.
    """

    # A word, then a space and the field that has it.
    WORD = "w"
    # The same for a column's name. These are many, and an edit changes none of them.
    COLUMN_WORD = "c"
    # A column's name. It is in a document's entry alone, where it stands for that name's words.
    COLUMN = "column"
    # All the words of a name, run together.
    NAME = "name"
    # The first characters of its case-folded name.
    INITIALS = "initials"
    NAME_LENGTH = "length"
    KIND = "kind"
    PLATFORM = "platform"
    # The document id of a schema or catalog: WITHIN for any that lists the entity, and INHERITS for
    # those that it inherits from.
    WITHIN = "in"
    INHERITS = "held by"
    # The catalog and schema, a line each, of a dataset that no engine governs.
    REPORTED_IN = "reported in"
    TAG = "tag"
    COLUMN_TAG = "column tag"
    COLUMN_TERM = "column term"
    OWNER = "owner"
    TERM = "term"
    DOMAIN = "domain"
    PROPERTY = "property"
    # These hold days. The index depends on the store alone, so a search compares them with today.
    CONFIRMED = "confirmed"
    WRITTEN = "written"
    # The day of the last query, and how much it was used in the month up to that.
    USED = "used"
    FLAG = "is"

    def term(self, value: object) -> str:
        return f"{self}:{value}"


class Flag(StrEnum):
    """The values of `Key.FLAG`: yes-or-no facts about a document."""

    # A source reported it, and no engine decides who sees it.
    UNGOVERNED = "ungoverned"
    # A job or flow. Its datasets decide who sees it.
    PROCESS = "process"
    # Its name belongs to an engine, but matches none of that engine's tables.
    UNMATCHED = "unmatched"
    # Its engine has a description, which the workspace's may have replaced.
    COMMENTED = "commented"
    REDESCRIBED = "redescribed"
    DESCRIBED = "described"
    # It is indexed under something that none of its columns has now: an annotation of a column that
    # it lacks, or a column's comment that an edit has replaced. Or it is an external dataset with
    # an inferred column, which not every caller sees.
    COLUMNS_UNSURE = "columns overrated"
    CERTIFIED = "certified"
    DEPRECATED = "deprecated"
    TEMPORARY = "temporary"
    INTERMEDIATE = "intermediate"
    # It has quality results. Whether they pass depends on which of them the caller sees.
    CHECKED = "checked"


def union(sets: Iterable[Documents]) -> Documents:
    # A union of many sets costs more than one of two, and most that a search has are empty.
    first, *others = [each for each in sets if each] or [NO_DOCUMENTS]
    if others:
        return FrozenBitMap.union(NO_DOCUMENTS, first, *others)
    return first if isinstance(first, FrozenBitMap) else FrozenBitMap(first)


def weigh(documents: Documents) -> int:
    return 200 + documents.__sizeof__()


def weigh_all(postings: Postings) -> int:
    return 300 + sum(map(weigh, postings.values()))


class ColumnPostings:
    """The documents that have something on a column, by that column's name where it is indexed."""

    def __init__(self, by_name: Iterable[tuple[str, Documents]]) -> None:
        """The name is empty for a column that must be read to know who sees it."""
        groups = grouped_pairs(by_name)
        self.unnamed = union(groups.pop("", ()))
        self.by_name = {
            name: union(groups[name]) if groups[name][1:] else groups[name][0]
            for name in sorted(groups, key=lambda name: shortest_first(column_path([name])))
        }
        self.named = union(self.by_name.values())
        self.documents = self.named | self.unnamed
        # Where `access` keeps the named documents that each rule leaves.
        self.shown: dict[Hashable, Documents] = {}

    @property
    def size_bytes(self) -> int:
        return weigh_all(self.by_name) + 4 * weigh(self.documents)


def shortest_first(path: str) -> tuple[int, str]:
    """Order the paths of columns that match a word. The shortest is the closest match."""
    return len(path), path
