"""Writes and reads the texts, lists and owners that one cell holds."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import PropertyDefinition, PropertyType

# What people put between names. A property's value can have a comma, as a number often does.
BETWEEN_NAMES = ";,|\n"
BETWEEN_VALUES = ";\n"
LONGEST_NUMBER = 100
_OWNER = re.compile(r"(?:(user|group|team)\s*:|(@))(.*)", re.IGNORECASE | re.DOTALL)


def tidied(text: str) -> str:
    """Return a text without what spreadsheets change: its line endings, and space around it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def joined(items: Iterable[str]) -> str:
    """Join items with semicolons. One that would not read back whole is quoted."""
    return "; ".join(
        '"' + item.replace('"', '""') + '"' if set(item) & {*BETWEEN_NAMES, '"'} else item
        for item in items
    )


def split(cell: str, separators: str = BETWEEN_NAMES) -> list[str]:
    between = re.escape(separators)
    item = rf'[ \t]*+"((?:[^"]|"")*+)"[ \t]*+(?=[{between}]|\Z)|([^{between}]+)'
    items = (quoted.replace('""', '"') or plain for quoted, plain in re.findall(item, cell))
    return list(filter(None, map(str.strip, items)))


def property_values(definition: PropertyDefinition, cell: str) -> list[str]:
    """Read a property's cell, whose dates and numbers a spreadsheet may have spelt its own way."""
    values = split(cell, BETWEEN_VALUES) if definition.is_multiple else [cell]
    read = {PropertyType.DATE: _plain_date, PropertyType.NUMBER: _plain_number}.get(definition.type)
    return [read(each) if read and len(each) <= LONGEST_NUMBER else each for each in values]


def _plain_date(text: str) -> str:
    from dateutil import parser

    if not (year := re.search(r"\d{4}", text)):
        return text
    # A date that lacks its day or month comes out differently with each default.
    defaults = [datetime(2000, month, month, tzinfo=UTC) for month in (1, 3)]
    try:
        dates = {
            parser.parse(text, default=default, dayfirst=is_day_first, ignoretz=True).date()
            for default in defaults
            for is_day_first in {False, year.start() > 0}
        }
    except (ValueError, OverflowError):
        return text
    if len(dates) > 1:
        raise BadInput(f"{text!r} can be more than one date. Write it as in 2026-01-31.")
    return dates.pop().isoformat()


def _plain_number(text: str) -> str:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise BadInput(
            f"The comma in {text!r} can mark decimals or thousands. Leave it out, or use a point."
        )
    if re.fullmatch(r"[+-]?\d{1,3}(,\d{3})+(\.\d+)?", text) and not text.lstrip("+-").startswith(
        "0"
    ):
        return text.replace(",", "")
    if re.fullmatch(r"[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+", text):
        return text.replace(".", "").replace(",", ".")
    return text


def owner_text(owner: Owner) -> str:
    return f"{owner.kind.lower()}:{owner.name}"


def stated_owner(text: str) -> Owner | None:
    """Read `user:NAME`, `group:NAME`, `team:NAME` or `@GROUP`. A bare name gives None."""
    if not (match := _OWNER.fullmatch(text.strip())):
        return None
    is_user = (match[1] or "").lower() == "user"
    return Owner(OwnerKind.USER if is_user else OwnerKind.GROUP, match[3].strip())
