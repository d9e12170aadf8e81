"""Cursors that hold a rank. They are sealed, since gaps between ids would count what is hidden."""

import hashlib
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from lakegraph.model.errors import BadInput
from lakegraph.model.search import SearchHit
from lakegraph.search.ranking import Rank

_RANK = struct.Struct("!iI")


class Cursors:
    """Those of one search."""

    def __init__(self, secret: bytes, search: object) -> None:
        self._cipher = AESSIV(hashlib.blake2b(b"search cursors", key=secret).digest())
        self._search = [ascii(search).encode()]

    def of(self, hit: SearchHit) -> str:
        sealed = self._cipher.encrypt(_RANK.pack(-hit.score, hit.document), self._search)
        return urlsafe_b64encode(sealed).decode()

    def rank(self, cursor: str) -> Rank:
        try:
            return Rank(
                *_RANK.unpack(self._cipher.decrypt(urlsafe_b64decode(cursor), self._search))
            )
        except (InvalidTag, ValueError):
            message = "`after` is not a cursor from a search with this text and filter."
            raise BadInput(message, ["after"]) from None
