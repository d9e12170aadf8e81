"""The short names that people give to tags, owners and rules."""

from lakegraph.model.errors import BadInput, InputPath

MAX_CHARACTERS = 200


def label(text: str, at: InputPath) -> str:
    trimmed = text.strip()
    if not 0 < len(trimmed) <= MAX_CHARACTERS or len(trimmed.splitlines()) > 1:
        raise BadInput(f"A name must be one line of 1 to {MAX_CHARACTERS} characters.", at)
    return trimmed
