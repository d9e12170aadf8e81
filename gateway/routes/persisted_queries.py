"""Automatic persisted queries, by Apollo's protocol.

They are a cache: a process that lacks one says so, and the client sends the text. Each person has
their own, so nobody can learn what another has asked.
"""

import hashlib
import re
from typing import Any

from cachetools import LRUCache

from lakegraph.model.errors import BadInput

# The part of the whole that one person may fill.
SHARE = 32
# Its hash, and its places in the dictionaries.
ENTRY_BYTES = 600
_AT = ("extensions", "persistedQuery")
_HASH = re.compile("[0-9a-fA-F]{64}")


class NotPersisted(Exception):
    """Asks for the text. Some clients go by the message, and some by the code."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class PersistedQueries:
    """The least recently used goes first: a person's own, then those of whoever is longest away."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._by_person: LRUCache[str, LRUCache[str, str]] = LRUCache(
            max_bytes, lambda held: held.currsize
        )

    def completed(self, given: Any, person: str) -> Any:
        """The request, with its `query` if it sent only a hash."""
        if (digest := _digest_in(given)) is None:
            return given
        query = given.get("query")
        if query in (None, ""):
            return given | {"query": self._find(person, digest)}
        if isinstance(query, str):
            if hashlib.sha256(query.encode()).hexdigest() != digest:
                raise BadInput("`sha256Hash` is not the hash of `query`.", [*_AT, "sha256Hash"])
            self._keep(person, digest, query)
        return given

    def _find(self, person: str, digest: str) -> str:
        if not self._max_bytes:
            raise NotPersisted("PersistedQueryNotSupported", "PERSISTED_QUERY_NOT_SUPPORTED")
        held = self._by_person.get(person)
        if held is None or digest not in held:
            raise NotPersisted("PersistedQueryNotFound", "PERSISTED_QUERY_NOT_FOUND")
        return held[digest]

    def _keep(self, person: str, digest: str, query: str) -> None:
        if _size(query) <= (share := self._max_bytes // SHARE):
            held = self._by_person.get(person) or LRUCache(share, _size)
            held[digest] = query
            # Stored again, since the outer cache weighs an entry only then.
            self._by_person[person] = held


def _size(query: str) -> int:
    return len(query) * (1 if query.isascii() else 4) + ENTRY_BYTES


def _digest_in(given: Any) -> str | None:
    extensions = given.get("extensions") if isinstance(given, dict) else None
    asked = extensions.get("persistedQuery") if isinstance(extensions, dict) else None
    if asked is None:
        return None
    if not isinstance(asked, dict) or asked.get("version") != 1:
        raise BadInput("Only version 1 of persisted queries is served.", [*_AT, "version"])
    digest = asked.get("sha256Hash")
    if not isinstance(digest, str) or not _HASH.fullmatch(digest):
        raise BadInput("`sha256Hash` must be 64 hexadecimal digits.", [*_AT, "sha256Hash"])
    return digest.lower()
