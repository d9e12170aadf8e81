"""What every tool's reply has, and how one is paged to fit its budget without a silent cut."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

import orjson
from pydantic import BaseModel, Field

from lakegraph.model.errors import BadInput, Conflict

# How long a text and a list may be, each pair being tried if the one before left too much.
CUTS = ((4_000, 100), (1_600, 40), (600, 15), (250, 6), (100, 3), (40, 1))
WARNING_BYTES = 600
# Kept for `more`, a cursor of the usual length, and the keys of the lists.
FRAME_BYTES = 450
CALL_AGAIN = "Call again with the same arguments and cursor=next_cursor."
_CURSOR = re.compile(r"(\d{1,9})-([0-9a-f]{8})")


class Part(BaseModel):
    """A part of a reply. A field at its default is left out. Nested lists hold only text."""


class Reply(Part):
    complete: bool = Field(True, description="False if there are `warnings`, or `more`.")
    warnings: list[str] = Field([], description="Why this may be incomplete or wrong.")
    more: str | None = Field(None, description="What the next pages have.")
    next_cursor: str | None = None

    # The lists that are paged, one after the other.
    PAGED: ClassVar[Sequence[str]] = ()

    def start(self, cursor: str | None, items: Sequence[Any]) -> int:
        """Return the position of a page's first item."""
        if cursor is None:
            return 0
        if not (found := _CURSOR.fullmatch(cursor)):
            raise BadInput("`cursor` is not a `next_cursor` of this tool.")
        if cursor != _cursor_after(items, int(found[1])):
            raise Conflict("The answer or the arguments have changed. Start again, with no cursor.")
        return int(found[1])

    def continuation(self, items: Sequence[Any], end: int) -> tuple[str, str | None] | None:
        """Say what follows a page that ends before `end`, and give the cursor for it."""
        if end >= len(items):
            return None
        left = Counter(name for name, _ in items[end:])
        counts = ", ".join(f"{count:,} more in `{name}`" for name, count in left.items())
        return counts, _cursor_after(items, end)


def page_of(
    reply: Reply, warnings: Sequence[str], cursor: str | None, budget: int
) -> dict[str, Any]:
    """Return as much of a reply as fits in `budget` bytes of JSON, from `cursor` on."""
    head = reply.model_dump(exclude_defaults=True, exclude={"complete"})
    items = [(name, item) for name in reply.PAGED for item in head.pop(name, ())]
    page: dict[str, Any] = shortened(head, budget // 3)
    if warnings:
        page = {"warnings": _fitting(warnings, budget // 4), **page}
    start = reply.start(cursor, items)
    room = budget - size(page) - FRAME_BYTES
    taken: list[tuple[str, Any]] = []
    for name, item in items[start:]:
        item = shortened(item, budget // 4)
        if (room := room - size(item) - 1) < 0:
            break
        taken.append((name, item))
    while True:
        end, lists = start + len(taken), dict[str, list[Any]]()
        for name, item in taken:
            lists.setdefault(name, []).append(item)
        frame: dict[str, Any] = {"complete": not warnings}
        if following := reply.continuation(items, end):
            more, next_cursor = following
            frame = {"complete": False, "more": f"{more}."}
            if next_cursor:
                frame |= {"more": f"{more}. {CALL_AGAIN}", "next_cursor": next_cursor}
        # A cursor that holds a name can be longer than usual.
        if size(whole := frame | page | lists) <= budget or len(taken) <= 1:
            return whole
        taken.pop()


def size(value: Any) -> int:
    return len(orjson.dumps(value))


def shortened(value: Any, budget: int) -> Any:
    """Cut a value's longest texts and lists until it fits. Each cut says what it left out."""
    if size(value) <= budget:
        return value
    for text_bytes, items in CUTS:
        if size(cut := _cut(value, text_bytes, items)) <= budget:
            break
    return cut


def clipped(text: str, limit: int) -> str:
    """Cut a text to `limit` bytes of JSON, and say how much is left out."""
    if size(text) <= limit + 2:
        return text
    kept = text[: fitting_length(text, limit)]
    return f"{kept}… [{len(text) - len(kept):,} more characters]"


def fitting_length(text: str, limit: int) -> int:
    """Return a number of a text's first characters that take at most `limit` bytes of JSON."""
    length = min(len(text), limit)
    while (taken := size(text[:length]) - 2) > limit:
        length = length * limit // taken
    return length


def _cut(value: Any, text_bytes: int, items: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(each, text_bytes, items) for key, each in value.items()}
    if isinstance(value, list):
        left_out = [f"… [{len(value) - items:,} more]"] if len(value) > items else []
        return [_cut(each, text_bytes, items) for each in value[:items]] + left_out
    return clipped(value, text_bytes) if isinstance(value, str) else value


def _fitting(warnings: Sequence[str], budget: int) -> list[str]:
    kept: list[str] = []
    for warning in warnings:
        if size([*kept, text := clipped(warning, WARNING_BYTES)]) > budget:
            return [*kept, f"… [{len(warnings) - len(kept):,} more warnings]"]
        kept.append(text)
    return kept


def _cursor_after(items: Sequence[Any], count: int) -> str:
    """Make a cursor that holds only while the items before it stay the same."""
    return f"{count}-{hashlib.blake2b(orjson.dumps(items[:count]), digest_size=4).hexdigest()}"
