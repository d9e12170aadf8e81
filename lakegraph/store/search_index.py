"""The search index: document ids, terms, and for each term the bitmap of its documents.

A table's document has the table's own id, so the tables that a caller sees and those that a word
matches can be intersected directly. A workspace's postings add to the installation's.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum, StrEnum
from typing import TypeAlias

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap
from sqlalchemy import ColumnElement, Connection, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.store.column_types import among
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.tables import EVERY_WORKSPACE, search_postings
from lakegraph.store.transaction import Revision, Transaction

# A row has one block of ids, so that an edit rewrites at most 8 kB for a term.
BLOCK_BITS = 16
NO_DOCUMENTS = FrozenBitMap()
_P = search_postings.c

Documents: TypeAlias = AbstractBitMap
# The documents of one key's terms, by the term's value.
Postings: TypeAlias = Mapping[str, Documents]
_ByBlockAndTerm: TypeAlias = defaultdict[tuple[str, int], defaultdict[str, list[int]]]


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


def union(sets: Iterable[Documents]) -> Documents:
    return FrozenBitMap.union(NO_DOCUMENTS, NO_DOCUMENTS, *sets)


def weigh(documents: Documents) -> int:
    return 200 + documents.__sizeof__()


def weigh_all(postings: Postings) -> int:
    return 300 + sum(map(weigh, postings.values()))


def read_by_prefix(db: Connection, workspace: str, key: Key, prefix: str = "") -> Postings:
    start = key.term(prefix)
    return _read(db, workspace, key, (_P.term >= start) & (_P.term < start + "\U0010ffff"))


def read_values(db: Connection, workspace: str, key: Key, values: Iterable[object]) -> Postings:
    return _read(db, workspace, key, among(_P.term, set(map(key.term, values))))


def _read(db: Connection, workspace: str, key: Key, where: ColumnElement[bool]) -> Postings:
    query = select(_P.term, _P.documents).where(_P.workspace.in_([EVERY_WORKSPACE, workspace]))
    rows = db.execute(query.where(where)).all()
    by_term = grouped_pairs((term, FrozenBitMap.deserialize(block)) for term, block in rows)
    return {term[len(key) + 1 :]: union(blocks) for term, blocks in by_term.items()}


def _read_keys(
    db: Connection, keys: Collection[tuple[str, Key]]
) -> dict[tuple[str, Key], Postings]:
    return {key: read_by_prefix(db, *key) for key in keys}


def _read_terms(
    db: Connection, keys: Collection[tuple[str, Key, str]]
) -> dict[tuple[str, Key, str], Documents]:
    return {key: union(read_values(db, key[0], key[1], [key[2]]).values()) for key in keys}


# All the postings of a key, cached by workspace and key.
POSTINGS = CachedQuery(Revision.SEARCH, _read_keys, weigh_all)
# The documents of one term, cached by workspace, key and value.
POSTING = CachedQuery(Revision.SEARCH, _read_terms, weigh)


class PostingChanges:
    """Gathers changes to documents' terms, so that each row is written once."""

    def __init__(self) -> None:
        self._added: _ByBlockAndTerm = defaultdict(lambda: defaultdict(list))
        self._removed: _ByBlockAndTerm = defaultdict(lambda: defaultdict(list))

    def change(self, workspace: str, document: int, before: set[str], after: set[str]) -> None:
        block_key = (workspace, document >> BLOCK_BITS)
        added, removed = self._added[block_key], self._removed[block_key]
        for term in after - before:
            added[term].append(document)
        for term in before - after:
            removed[term].append(document)

    def save(self, tx: Transaction) -> None:
        for (workspace, block), added in self._added.items():
            removed = self._removed[workspace, block]
            row_key = {"workspace": workspace, "block": block}
            terms = added.keys() | removed.keys()
            query = select(search_postings).filter_by(**row_key).where(among(_P.term, terms))
            stored = {row.term: row for row in tx.db.execute(query)}
            wanted = []
            for term in terms:
                ids = BitMap.deserialize(stored[term].documents) if term in stored else BitMap()
                ids.difference_update(BitMap(removed.get(term, ())))
                ids.update(added.get(term, ()))
                if ids:
                    ids.run_optimize()
                    wanted.append({**row_key, "term": term, "documents": ids.serialize()})
            tx.reconcile(search_postings, ["term"], stored.values(), wanted)
