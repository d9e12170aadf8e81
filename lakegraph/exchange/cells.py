"""Writes and reads the texts, lists and owners that one cell holds."""

import re
from collections.abc import Iterable

from lakegraph.model.annotations import Owner, OwnerKind

# What people put between names. A property's value can have a comma, as a number often does.
BETWEEN_NAMES = ";,|\n"
BETWEEN_VALUES = ";\n"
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


def owner_text(owner: Owner) -> str:
    return f"{owner.kind.lower()}:{owner.name}"


def stated_owner(text: str) -> Owner | None:
    """Read `user:NAME`, `group:NAME`, `team:NAME` or `@GROUP`. A bare name gives None."""
    if not (match := _OWNER.fullmatch(text.strip())):
        return None
    is_user = (match[1] or "").lower() == "user"
    return Owner(OwnerKind.USER if is_user else OwnerKind.GROUP, match[3].strip())
