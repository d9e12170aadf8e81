"""The change log's cursors. Each has a position, and can carry the pending entries before it."""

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

# The part of a cursor that holds an entry's token. The pending entries follow a dot.
BY_TOKEN: Order[str] = Order("changes", lambda token: (token,), (str,))
# A salt, and the size of the bitmap that follows.
_HEADER = struct.Struct("!16sI")
_SMALLEST_BYTES = 192


class Position(NamedTuple):
    """A position in the log. After a restore, its id can be another entry's."""

    id: int = 0
    token: str = ""


class PendingEntry(NamedTuple):
    """An entry that a reader has passed, and that it may still be sent once it can be checked."""

    id: int
    # It was sent with no entity, before or after, since its table was dropped.
    was_summarized: bool


class CursorCodec:
    """Makes and reads cursors, with their pending entries encrypted.

    A pending entry may be about a hidden column. So the encrypted part is padded, and is added
    whenever the caller's objects cannot all be listed, whether or not any entry is pending.
    """

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESSIV(hashlib.blake2b(b"change cursors", key=secret).digest())

    def cursor(self, position: Position, pending: Collection[PendingEntry], salt: bytes) -> str:
        """Make the cursor of a position. `salt` is empty while the caller can list everything."""
        token_part = BY_TOKEN.cursor(position.token)
        offsets = BitMap(
            2 * (position.id - id_) + flag for id_, flag in pending if id_ <= position.id
        )
        if not (offsets or salt):
            return token_part
        offsets.run_optimize()
        body, size = offsets.serialize(), _SMALLEST_BYTES
        while size < _HEADER.size + len(body):
            size *= 4
        plain = (_HEADER.pack(salt, len(body)) + body).ljust(size, b"\0")
        sealed = self._cipher.encrypt(plain, [position.token.encode()])
        return f"{token_part}.{urlsafe_b64encode(sealed).decode()}"

    def pending(self, position: Position, cursor: str) -> list[PendingEntry]:
        _, dot, sealed = cursor.partition(".")
        if not dot:
            return []
        try:
            plain = self._cipher.decrypt(urlsafe_b64decode(sealed), [position.token.encode()])
        except (InvalidTag, ValueError):
            raise BadInput("`after` is not a cursor from a list of changes.", ["after"]) from None
        offsets = BitMap.deserialize(plain[_HEADER.size :][: _HEADER.unpack_from(plain)[1]])
        return [PendingEntry(position.id - each // 2, bool(each % 2)) for each in offsets]
