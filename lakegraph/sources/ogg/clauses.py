"""Reads one TABLE or MAP statement: the tables that it selects, and how it maps their columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeAlias

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.flows import without_bad_names
from lakegraph.sources.ogg.lines import QUOTED
from lakegraph.sources.problems import Malformed
from lakegraph.sources.records import ColumnLineage, ColumnLink
from lakegraph.sql.lineage.results import TableName

MAX_NESTING = 64
_PART = r""""[^"\n]+"|[\w$#*?]+"""
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*")
_TOKEN = re.compile(rf"@\w+|{_NAME.pattern}|{QUOTED}|\S")
_COLUMN = re.compile(r'"[^"]+"|[^\W\d][\w$#]*')
_NOT_COLUMNS = frozenset(
    {"AND", "OR", "NOT", "BEFORE", "AFTER", "NULL", "MISSING", "INVALID", "PRESENT", "ON", "IGNORE"}
    | {"INSERT", "UPDATE", "DELETE", "RAISEERROR", "LEFT", "RIGHT", "LEFTSPACE", "RIGHTSPACE"}
    | {"RIGHTZERO", "ZERO", "SPACE"}
)
# These functions take no column, though before 12c their text arguments were in double quotes.
_OF_NO_COLUMN = ("@GETENV", "@TOKEN")

# A token, or what a pair of parentheses holds.
Item: TypeAlias = "str | list[Item]"

# These platforms store an unquoted name in upper case. GoldenGate's own names follow Oracle's.
_UPPER_CASE = ("oracle", "db2", "ogg")


class Part(NamedTuple):
    """One part of a dotted name, which may hold wildcards."""

    text: str
    is_quoted: bool


Pattern: TypeAlias = tuple[Part, ...]


@dataclass
class Clauses:
    """What the clauses of one TABLE or MAP statement say about its target and columns."""

    target: Pattern | None = None
    # Each target column with the columns that it is made from. None where there is no COLMAP.
    mapped: dict[str, set[str]] | None = None
    uses_defaults: bool = True
    filtered_by: set[str] = field(default_factory=set)
    # The columns in COLS (`only`) and COLSEXCEPT (`without`), in upper case.
    only: set[str] | None = None
    without: set[str] = field(default_factory=set)
    # True if columns reach the target in a way that is not traced, such as SQLEXEC.
    is_opaque: bool = False
    # The MAPEXCEPTION clause, which says where rows go that cannot be applied.
    exception: "Clauses | None" = None


def read_statement(text: str, line: int) -> tuple[Pattern, Clauses]:
    """Parse the text between a statement's keyword and its semicolon into a name and clauses."""
    items = _nested(text, line)
    return read_name(items[0] if items else "", line), _clauses(items[1:], line)


def read_name(item: Item, line: int) -> Pattern:
    if not isinstance(item, str) or not _NAME.fullmatch(item):
        raise Malformed(line, "A table's name is missing.")
    parts = tuple(Part(each.strip('"'), each[0] == '"') for each in re.findall(_PART, item))
    if len(parts) > 3 or any(not p.is_quoted and p.text.startswith("#") for p in parts):
        raise Malformed(line, "A name has more than three parts, or a macro that is not defined.")
    return parts


def _nested(text: str, line: int) -> list[Item]:
    open_: list[list[Item]] = [[]]
    for piece in _TOKEN.findall(text):
        if piece == "(" and len(open_) <= MAX_NESTING:
            open_.append([])
            open_[-2].append(open_[-1])
        elif piece == ")" and open_[1:]:
            open_.pop()
        elif piece in ("(", ")", "'", '"'):
            raise Malformed(line, f"A {piece} has no partner.")
        else:
            open_[-1].append(piece)
    if open_[1:]:
        raise Malformed(line, "A ( is never closed.")
    return open_[0]


def _clauses(items: Sequence[Item], line: int) -> Clauses:
    found = Clauses()
    for keyword, following in zip(items, [*items[1:], ""], strict=False):
        name = keyword.upper() if isinstance(keyword, str) else ""
        inside = following if isinstance(following, list) else []
        found.is_opaque |= name.startswith("#") or name in ("SQLEXEC", "TRANSFORM")
        match name:
            case "TARGET":
                found.target = read_name(following, line)
            case "COLMAP":
                _read_colmap(inside, found)
            case "FILTER" | "WHERE":
                found.filtered_by |= set(_columns(inside))
            case "COLS":
                found.only = set(map(str.upper, _columns(inside)))
            case "COLSEXCEPT":
                found.without |= set(map(str.upper, _columns(inside)))
            case "TOKENS":
                found.is_opaque |= any(any(_columns(value)) for _, value in _assignments(inside))
            case "MAPEXCEPTION":
                found.exception = _clauses(inside, line)
    return found


def _read_colmap(items: Sequence[Item], found: Clauses) -> None:
    found.mapped, found.uses_defaults = {}, False
    for left, value in _assignments(items):
        if not value and [each.upper() for each in _flattened(left)] == ["USEDEFAULTS"]:
            found.uses_defaults = True
        elif value and len(names := list(_columns(left, keywords=()))) == 1:
            found.mapped[names[0]] = set(_columns(value))
        else:
            found.is_opaque |= bool(left)
    found.is_opaque |= any(token.startswith("#") for token in _flattened(items))


def _assignments(items: Sequence[Item]) -> Iterator[tuple[list[Item], list[Item]]]:
    """Yield the two sides of `=` for each comma-separated entry."""
    entry: list[Item] = []
    for item in (*items, ","):
        if item != ",":
            entry.append(item)
            continue
        at = entry.index("=") if "=" in entry else len(entry)
        yield entry[:at], entry[at + 1 :]
        entry = []


def _columns(items: Sequence[Item], keywords: Collection[str] = _NOT_COLUMNS) -> Iterator[str]:
    for before, item in zip(["", *items], items, strict=False):
        if isinstance(item, list):
            if str(before).upper() not in _OF_NO_COLUMN:
                yield from _columns(item)
        elif _COLUMN.fullmatch(item) and item.upper() not in keywords:
            yield item.strip('"')


def _flattened(items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        yield from _flattened(item) if isinstance(item, list) else [item]


def has_wildcard(pattern: Pattern) -> bool:
    return any("*" in part.text or "?" in part.text for part in pattern)


def matches(pattern: Pattern, table: TableName) -> bool:
    """Match a table to a pattern, last part first, since either can leave out the catalog."""
    return all(map(_part_matches, reversed(pattern), reversed(table)))


def spelt(pattern: Pattern, platform: str) -> TableName:
    is_folded = platform in _UPPER_CASE
    return tuple(p.text.upper() if is_folded and not p.is_quoted else p.text for p in pattern)


def renamed(source: TableName, target: TableName) -> TableName:
    """Return a target's name, with each asterisk replaced by the whole of the source's part."""
    aligned = ("",) * (len(target) - len(source)) + source[-len(target) :]
    parts = (part.replace("*", given) for part, given in zip(target, aligned, strict=False))
    return tuple(filter(None, parts))


def _part_matches(part: Part, name: str) -> bool:
    pattern = part.text.replace("[", "[[]")
    if part.is_quoted:
        return fnmatchcase(name, pattern)
    return fnmatchcase(name.upper(), pattern.upper())


def column_lineage(
    steps: Sequence[Clauses], source: Sequence[Field] | None, target: Sequence[Field] | None
) -> ColumnLineage | None:
    """Return the lineage through TABLE statements and then one MAP, or None if it is unknown."""
    *captures, applied = steps
    if any(each.mapped is not None for each in captures):
        return None
    pairs = {(column, to) for to, used in (applied.mapped or {}).items() for column in used}
    if applied.uses_defaults and source and target:
        taken = {to.upper() for to in applied.mapped or ()}
        free = {each.name.upper(): each.name for each in target if each.name.upper() not in taken}
        sent = (each.name for each in source if _is_sent(each.name.upper(), steps))
        pairs |= {(name, free[name.upper()]) for name in sent if name.upper() in free}
    links = {ColumnLink((column,), (to,), False) for column, to in pairs}
    links |= {ColumnLink((column,), None, True) for each in steps for column in each.filtered_by}
    is_followed = not any(each.is_opaque for each in steps)
    is_complete = is_followed and (not applied.uses_defaults or bool(source and target))
    return without_bad_names(ColumnLineage(frozenset(links), is_complete, Confidence.DECLARED))


def _is_sent(column: str, steps: Sequence[Clauses]) -> bool:
    return all(column not in s.without and (s.only is None or column in s.only) for s in steps)
