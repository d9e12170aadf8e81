"""Strict readers for the fields that identify an event. Each error names its field."""

from datetime import UTC, datetime
from typing import Any

from lakegraph.model.errors import BadInput
from lakegraph.model.text import is_storable
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sources.times import MAX_CLOCK_SKEW


def required_object(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f"{place} must be a JSON object.")
    return value


def required_text(value: object, place: str, max_characters: int = MAX_NAME_CHARACTERS) -> str:
    if value is None:
        raise BadInput(f"`{place}` is missing.")
    if not isinstance(value, str) or not value.strip():
        raise BadInput(f"`{place}` must be a string that is not blank.")
    if len(value) > max_characters:
        raise BadInput(f"`{place}` is longer than {max_characters:,} characters.")
    if not is_storable(value):
        raise BadInput(f"`{place}` holds a NUL character, or bytes that are not UTF-8.")
    return value


def required_time(value: object, place: str) -> datetime:
    """Read the time at which something happened."""
    at = parsed_time(value, place)
    if at > datetime.now(UTC) + MAX_CLOCK_SKEW:
        raise BadInput(f"`{place}` is more than a day in the future: {value}.")
    if at.year < 1970:
        raise BadInput(f"`{place}` is before 1970: {value}.")
    return at


def parsed_time(value: object, place: str) -> datetime:
    text = required_text(value, place, 64)
    try:
        at = datetime.fromisoformat(text.strip().upper())
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"`{place}` must look like 2026-01-31T09:00:00Z, not {text!r}.") from None
