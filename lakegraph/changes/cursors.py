"""Cursors of the change log. Besides a place, one can carry the entries that wait behind it."""

import hashlib
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pyroaring import BitMap

from lakegraph.model.errors import BadInput
from lakegraph.model.paging import Order

# The part of a cursor that holds an entry's token. What is waiting follows a dot.
BY_TOKEN: Order[str] = Order("changes", lambda token: (token,), (str,))
# A salt, and the size of the bitmap that follows.
_HEADER = struct.Struct("!16sI")
_SMALLEST_BYTES = 192


class Mark(NamedTuple):
    """A place in the log. After a restore, its id can be another entry's."""

    id: int = 0
    token: str = ""


class Waiting(NamedTuple):
    """An entry that a reader has passed, and is still owed."""

    id: int
    # It was sent with no entity, before or after, since its table was dropped.
    was_outlined: bool


class Cursors:
    """Seals waiting entries into cursors, and opens them.

    A waiting entry may be of a hidden column. So the sealed part is padded, and is made whenever
    something of the caller's cannot be listed, whether or not any entry waits for it.
    """

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESSIV(hashlib.blake2b(b"change cursors", key=secret).digest())

    def cursor(self, mark: Mark, waiting: Collection[Waiting], salt: bytes) -> str:
        """Make the cursor of a mark. `salt` is empty while the caller can list everything."""
        place = BY_TOKEN.cursor(mark.token)
        behind = BitMap(2 * (mark.id - id_) + flag for id_, flag in waiting if id_ <= mark.id)
        if not (behind or salt):
            return place
        behind.run_optimize()
        body, size = behind.serialize(), _SMALLEST_BYTES
        while size < _HEADER.size + len(body):
            size *= 4
        plain = (_HEADER.pack(salt, len(body)) + body).ljust(size, b"\0")
        sealed = self._cipher.encrypt(plain, [mark.token.encode()])
        return f"{place}.{urlsafe_b64encode(sealed).decode()}"

    def waiting(self, mark: Mark, cursor: str) -> list[Waiting]:
        _, dot, sealed = cursor.partition(".")
        if not dot:
            return []
        try:
            plain = self._cipher.decrypt(urlsafe_b64decode(sealed), [mark.token.encode()])
        except (InvalidTag, ValueError):
            raise BadInput("`after` is not a cursor from a list of changes.", ["after"]) from None
        behind = BitMap.deserialize(plain[_HEADER.size :][: _HEADER.unpack_from(plain)[1]])
        return [Waiting(mark.id - each // 2, bool(each % 2)) for each in behind]
