"""The cursors of a search. They are encrypted, since gaps in ids would count hidden hits."""

import hashlib
import json
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from lakegraph.model.errors import BadInput
from lakegraph.search.hits import SearchHit
from lakegraph.search.name_order import NameRank
from lakegraph.search.ranking import Rank

# These have one width, or a cursor's length would tell the size of its document's id.
_RANK, _DOCUMENT = struct.Struct("!qI"), struct.Struct("!I")


class Cursors:
    """Makes and reads the cursors of one search, and refuses those of any other."""

    def __init__(self, secret: bytes, search: object) -> None:
        self._cipher = AESSIV(hashlib.blake2b(b"search cursors", key=secret).digest())
        self._search = [ascii(search).encode()]

    def of(self, hit: SearchHit) -> str:
        if isinstance(rank := hit.rank, Rank):
            packed = _RANK.pack(*rank)
        else:
            packed = _DOCUMENT.pack(rank.document) + json.dumps(rank[:2]).encode()
        return urlsafe_b64encode(self._cipher.encrypt(packed, self._search)).decode()

    def rank(self, cursor: str) -> Rank:
        return Rank(*_RANK.unpack(self._opened(cursor)))

    def name_rank(self, cursor: str) -> NameRank:
        packed = self._opened(cursor)
        name, urn = json.loads(packed[_DOCUMENT.size :])
        return NameRank(name, urn, *_DOCUMENT.unpack_from(packed))

    def _opened(self, cursor: str) -> bytes:
        try:
            return self._cipher.decrypt(urlsafe_b64decode(cursor), self._search)
        except (InvalidTag, ValueError):
            message = "`after` is not a cursor from a search with this text, filter and order."
            raise BadInput(message, ["after"]) from None
