"""Checks that SQLite and PostgreSQL can both store a text, and encodes ids and cursors."""

import re
from base64 import b64decode, urlsafe_b64encode

# PostgreSQL refuses NUL, and UTF-8 cannot encode half of a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def made_storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def encode_opaque(text: str) -> str:
    return urlsafe_b64encode(text.encode()).rstrip(b"=").decode()


def decode_opaque(opaque: str) -> str:
    """Reverse `encode_opaque`. Raises ValueError for anything that it cannot have made."""
    text = b64decode(opaque + "=" * (-len(opaque) % 4), b"-_", validate=True).decode()
    if not is_storable(text):
        raise ValueError("not text")
    return text
