"""Validates the short texts that users type: names and links."""

import re

from lakegraph.model.errors import BadInput, InputPath

MAX_CHARACTERS = 200
MAX_ADDRESS_CHARACTERS = 2_000
_WEB_ADDRESS = re.compile(r"https?://[^\s/?#@]+([/?#]\S*)?", re.IGNORECASE)


def label(text: str, at: InputPath) -> str:
    trimmed = text.strip()
    if not 0 < len(trimmed) <= MAX_CHARACTERS or len(trimmed.splitlines()) > 1:
        raise BadInput(f"A name must be one line of 1 to {MAX_CHARACTERS} characters.", at)
    return trimmed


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
