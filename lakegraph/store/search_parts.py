"""Stores the search index's postings, in parts of many terms each.

A row for each term would make indexing rewrite thousands of rows, and a prefix read hundreds. A
part is also what is cached, and what a write to the index invalidates.
"""

import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, count, pairwise
from typing import NamedTuple, TypeAlias

import orjson
from pyroaring import BitMap, FrozenBitMap
from sqlalchemy import Connection, bindparam, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.store.column_types import among
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.search_index import Documents, Key
from lakegraph.store.tables import search_parts
from lakegraph.store.transaction import Revision, Transaction

# A row has one block of ids, so that indexing new documents does not get dearer with the old ones.
BLOCK_BITS = 13
# Words that begin with the same letters, this many, are in one part.
PART_LETTERS = 3
# The terms of a key that has one for nearly every document are spread over this many parts.
HASHED_PARTS = 64
# Sorts after every text that begins like it.
LAST_CHARACTER = "\U0010ffff"

_P = search_parts.c
_READ_PARTS = select(_P.name, _P.postings, _P.id, _P.block).where(among(_P.name))
_READ_NAMES = select(_P.name).where(_P.name > bindparam("start"), _P.name < bindparam("end"))
STORED_NAMES = select(_P.name).distinct()
_SERIALS = count()


def part_of(term: str) -> str:
    key, _, value = term.partition(":")
    if key in (Key.WORD, Key.COLUMN_WORD):
        return f"{key}:{beginning_of(value.partition(' ')[0])}"
    if key in (Key.NAME, Key.PROPERTY):
        return f"{key}:{zlib.crc32(value.encode(errors='replace')) % HASHED_PARTS}"
    return f"{key}:"


def beginning_of(word: str) -> str:
    """Return the letters that choose a word's part. A short word ends with a space."""
    return f"{word} "[:PART_LETTERS]


def stored_name(workspace: str, part: str = "") -> str:
    """Name a workspace's copy of a part. With no part, this is the key of `PART_NAMES`."""
    return f"{workspace}\n{part}"


def part_named(name: str) -> str:
    """Return the part of a stored name."""
    return name.rpartition("\n")[2]


class _Block(NamedTuple):
    """One row: its terms in order, and their bitmaps, which are parsed only when wanted."""

    terms: Sequence[str]
    # Where each bitmap starts in `bitmaps`, and where the last ends.
    offsets: Sequence[int]
    bitmaps: bytes

    @classmethod
    def parse(cls, stored: bytes) -> "_Block":
        header, _, bitmaps = stored.partition(b"\n")
        terms, sizes = orjson.loads(header)
        return cls(terms, array("I", accumulate(sizes, initial=0)), bitmaps)

    def between(self, start: str, end: str) -> dict[str, bytes]:
        first, last = bisect_left(self.terms, start), bisect_left(self.terms, end)
        if first == last:
            return {}
        spans = pairwise(self.offsets[first : last + 1])
        return dict(zip(self.terms[first:last], [self.bitmaps[a:b] for a, b in spans], strict=True))


def _serialized(bitmaps: Mapping[str, bytes]) -> bytes:
    terms = sorted(bitmaps)
    values = [bitmaps[term] for term in terms]
    return b"".join([orjson.dumps([terms, list(map(len, values))]), b"\n", *values])


class TermChange(NamedTuple):
    """The documents that have gained a term, and those that have lost it."""

    added: list[int]
    removed: list[int]

    def applied_to(self, documents: BitMap) -> BitMap:
        if self.removed:
            documents -= BitMap(self.removed)
        documents.update(self.added)
        return documents


PartChanges: TypeAlias = Mapping[str, TermChange]


class Part:
    """Some terms of one workspace, with their documents."""

    def __init__(self, blocks: Sequence[_Block] = (), changes: Sequence[PartChanges] = ()) -> None:
        self._blocks = blocks
        self._changes = changes
        # No other part has it, so it can stand for this one in the key of a cache.
        self.serial = next(_SERIALS)

    @property
    def size_bytes(self) -> int:
        return 300 + sum(100 * len(each.terms) + len(each.bitmaps) for each in self._blocks)

    def changed(self, changes: Sequence[PartChanges]) -> "Part":
        """Return the part as it will be once these changes are stored, in their order."""
        return Part(self._blocks, changes)

    def may_have(self, prefix: str) -> bool:
        """Tell quickly whether any term can begin so."""
        for terms, _, _ in self._blocks:
            if (at := bisect_left(terms, prefix)) < len(terms) and terms[at].startswith(prefix):
                return True
        return bool(self._changes)

    def between(self, start: str, end: str) -> Iterator[tuple[str, Documents]]:
        """Yield the terms from `start` up to `end`. One can come again, with other documents."""
        pairs = (pair for changes in self._changes for pair in changes.items())
        changed = grouped_pairs(pair for pair in pairs if start <= pair[0] < end)
        rebuilt = {term: BitMap() for term in changed}
        for block in self._blocks:
            for term, stored in block.between(start, end).items():
                if term in rebuilt:
                    rebuilt[term] |= BitMap.deserialize(stored)
                else:
                    yield term, FrozenBitMap.deserialize(stored)
        for term, documents in rebuilt.items():
            for change in changed[term]:
                change.applied_to(documents)
            if documents:
                yield term, FrozenBitMap(documents)


EMPTY_PART = Part()


def _read_parts(db: Connection, names: Collection[str]) -> Mapping[str, Part]:
    rows = db.execute(_READ_PARTS, {"keys": names})
    blocks = grouped_pairs((name, _Block.parse(postings)) for name, postings, *_ in rows)
    return {name: Part(blocks[name]) if name in blocks else EMPTY_PART for name in names}


def _read_names(db: Connection, starts: Collection[str]) -> Mapping[str, frozenset[str]]:
    def parts(start: str) -> frozenset[str]:
        names = db.scalars(_READ_NAMES, {"start": start, "end": start + LAST_CHARACTER})
        return frozenset(map(part_named, names))

    return {start: parts(start) for start in starts}


# Parts by their stored names. The write rule of `search_parts` lists those that a write changed.
PARTS = CachedQuery(Revision.ENTITIES, _read_parts, lambda part: part.size_bytes)
# The parts that a workspace has.
PART_NAMES = CachedQuery(Revision.ENTITIES, _read_names, lambda names: 300 + 80 * len(names))


class PostingChanges:
    """Gathers changes to documents' terms, so that each row is written once."""

    def __init__(self) -> None:
        self._by_block: dict[tuple[str, int], dict[str, TermChange]] = defaultdict(
            lambda: defaultdict(lambda: TermChange([], []))
        )

    def change(self, workspace: str, document: int, before: set[str], after: set[str]) -> None:
        by_term = self._by_block[workspace, document >> BLOCK_BITS]
        for term in after - before:
            by_term[term].added.append(document)
        for term in before - after:
            by_term[term].removed.append(document)

    def by_row(
        self, spread: Callable[[str], Iterable[str]]
    ) -> Mapping[tuple[str, int], PartChanges]:
        """Group them by stored name and block. `spread` gives the terms that one stands for."""
        rows = defaultdict[tuple[str, int], dict[str, TermChange]](dict)
        for (workspace, block), by_term in self._by_block.items():
            for given, change in by_term.items():
                for term in spread(given):
                    rows[stored_name(workspace, part_of(term)), block][term] = change
        return rows


def save_changes(tx: Transaction, changes: Mapping[tuple[str, int], PartChanges]) -> None:
    rows = tx.db.execute(_READ_PARTS, {"keys": {name for name, _ in changes}}) if changes else ()
    stored = {key: row for row in rows if (key := (row.name, row.block)) in changes}
    wanted = []
    for (name, block), by_term in changes.items():
        row = stored.get((name, block))
        bitmaps = _Block.parse(row.postings).between("", LAST_CHARACTER) if row else {}
        for term, change in by_term.items():
            before = bitmaps.pop(term, None)
            if documents := change.applied_to(BitMap.deserialize(before) if before else BitMap()):
                documents.run_optimize()
                bitmaps[term] = documents.serialize()
        if bitmaps:
            wanted.append({"name": name, "block": block, "postings": _serialized(bitmaps)})
    tx.reconcile(search_parts, ["name", "block"], stored.values(), wanted)
