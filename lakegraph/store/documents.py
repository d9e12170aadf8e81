"""The ids of search documents, and the terms that they are indexed under.

A table's document has the table's own id, so the tables that a caller sees and those that a word
matches are two bitmaps that can be intersected directly.
"""

from enum import IntEnum, StrEnum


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
    """The key of a search term. A term is a key and a value."""

    # A word, then a space and the field that has it.
    WORD = "w"
    # All the words of a name, run together.
    NAME = "name"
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
        # A PostgreSQL B-tree refuses long values.
        return f"{self}:{value}"[:400]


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
