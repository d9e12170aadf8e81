"""Validates texts that are stored or that users type, and encodes ids and cursors."""

import re
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Iterable

from lakegraph.model.errors import BadInput, InputPath

# PostgreSQL refuses NUL, and UTF-8 cannot encode half of a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
MAX_CHARACTERS = 200
MAX_ADDRESS_CHARACTERS = 2_000
_WEB_ADDRESS = re.compile(r"https?://[^\s/?#@]+([/?#]\S*)?", re.IGNORECASE)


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


def label(text: str, at: InputPath) -> str:
    trimmed = text.strip()
    if not 0 < len(trimmed) <= MAX_CHARACTERS or len(trimmed.splitlines()) > 1:
        raise BadInput(f"A name must be one line of 1 to {MAX_CHARACTERS} characters.", at)
    return trimmed


def distinct_names(names: Iterable[str]) -> list[str]:
    """Keep the first of the names that differ only by case."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.casefold(), name)
    return list(first.values())


def is_web_address(text: str) -> bool:
    """Check whether text is an HTTP(S) URL that is safe to link to, with no login in it."""
    return len(text) <= MAX_ADDRESS_CHARACTERS and bool(_WEB_ADDRESS.fullmatch(text))


def web_address(text: str, at: InputPath) -> str:
    if not is_web_address(trimmed := text.strip()):
        raise BadInput(
            "A link must be an http:// or https:// address with no login, "
            f"of at most {MAX_ADDRESS_CHARACTERS:,} characters.",
            at,
        )
    return trimmed
