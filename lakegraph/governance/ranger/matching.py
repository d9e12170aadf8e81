"""Matches names against the resource values of Ranger's policies."""

import re
from collections.abc import Iterable
from enum import IntEnum
from fnmatch import fnmatchcase

from lakegraph.governance.policy_engine import Resource
from lakegraph.governance.ranger.documents import Levels, Values
from lakegraph.model.errors import BadInput

LEVELS = ("catalog", "schema", "table", "column")
TABLE_DEPTH = 3
# As a value it matches every name. As a name, only such a value matches it.
ANY = "*"
# To Trino's access control, a table's log is a table of its own, with one of these endings. Each
# has the columns that a history is read from. The others can quote the table's values.
HISTORY_TABLES = {
    "$history": ("version", "timestamp", "operation", "user_name"),
    "$snapshots": ("snapshot_id", "parent_id", "committed_at", "operation", "summary"),
}
_TOKEN = re.compile(r"\\[\\{]|\$\{\{.*?\}\}|\{USER\}|\{OWNER\}")
_SPECIAL = re.compile(r"[,*?{\\]")


class Fit(IntEnum):
    """Whether a policy's resource matches."""

    NO = 0
    # It depends on who asks.
    MAYBE = 1
    YES = 2


def literal(name: str, called: str | None = None) -> str:
    """Check that a name can be sent as a plain value. Ranger has no escape for a wildcard."""
    if not name or name != name.strip() or not name.isprintable() or _SPECIAL.search(name):
        raise BadInput(
            f"{called or repr(name)} cannot be sent to Ranger. A name there may not be empty, have "
            "blanks around it, or hold an unprintable character or any of , * ? { \\"
        )
    return name


def literal_resource(resource: Resource, depth: int) -> Resource:
    if not 1 <= len(resource) <= depth:
        raise BadInput(f"A resource has 1 to {depth} parts: {', '.join(LEVELS[:depth])}.")
    return tuple(literal(name).lower() for name in resource)


def levels_of(values: Iterable[Iterable[str]]) -> Levels:
    pairs = zip(LEVELS, values, strict=False)
    return {level: Values(values=tuple(sorted(set(each)))) for level, each in pairs}


def padded(resource: Resource, depth: int = len(LEVELS)) -> Resource:
    return resource + (ANY,) * (depth - len(resource))


def is_any(values: Values) -> bool:
    return not values.is_excludes and _has_any(values)


def names_in(values: Values) -> list[str]:
    """Return the names that are spelt out and are no patterns, in lower case."""
    plain = (each for each in values.values if not ("*" in each or "?" in each or "{" in each))
    return [] if values.is_excludes else [each.lower() for each in plain]


def is_only(values: Values, name: str, endings: Iterable[str] = ()) -> bool:
    """Whether the values are only this name, with or without one of the endings."""
    names, allowed = names_in(values), {name.lower() + ending for ending in ("", *endings)}
    return 0 < len(names) == len(values.values) and allowed.issuperset(names)


def is_about(levels: Levels, resource: Resource) -> bool:
    """Whether a policy covers exactly this catalog, schema or table, or its columns or log."""
    if not is_of_tables(levels) or len(levels) < len(resource):
        return False
    below = (levels[level] for level in LEVELS[len(resource) : len(levels)])
    return all(
        is_only(levels[level], name, HISTORY_TABLES if level == "table" else ())
        for level, name in zip(LEVELS, resource, strict=False)
    ) and (len(resource) == TABLE_DEPTH or all(map(is_any, below)))


def covers(
    levels: Levels, resource: Resource, *, downwards: bool = False, user: str | None = None
) -> Fit:
    """Match a policy's levels against a resource.

    A policy that stops above the resource misses it, but a tag or a zone applies `downwards`.
    """
    if not is_of_tables(levels) or (len(levels) < len(resource) and not downwards):
        return Fit.NO
    if not all(is_any(levels[level]) for level in LEVELS[len(resource) : len(levels)]):
        return Fit.NO
    fit = Fit.YES
    # The lowest level rules out the most, so it is tried first.
    for depth in reversed(range(min(len(levels), len(resource)))):
        if not (fit := min(fit, _fit(levels[LEVELS[depth]], resource[depth], user))):
            break
    return fit


def touches(levels: Levels, resource: Resource) -> bool:
    """Whether a policy could apply to the resource, or to anything above or below it."""
    pairs = zip(LEVELS[: len(levels)], resource, strict=False)
    return is_of_tables(levels) and all(
        name == ANY or _fit(levels[level], name, None) for level, name in pairs
    )


def is_of_tables(levels: Levels) -> bool:
    """Whether the levels lead to tables, and not to procedures, functions or session properties."""
    return bool(levels) and levels.keys() == set(LEVELS[: len(levels)])


def _has_any(values: Values) -> bool:
    return any(value and not value.strip(ANY) for value in values.values)


def _fit(values: Values, name: str, user: str | None) -> Fit:
    if _has_any(values):
        fit = Fit.YES
    elif name == ANY:
        return Fit.NO
    else:
        fit = max((_value_fit(value, name, user) for value in values.values), default=Fit.NO)
    return Fit(Fit.YES - fit) if values.is_excludes else fit


def _value_fit(value: str, name: str, user: str | None) -> Fit:
    if not _SPECIAL.search(value):
        return Fit.YES if value.lower() == name.lower() else Fit.NO
    best = Fit.YES

    def expanded(token: re.Match[str]) -> str:
        nonlocal best
        if token[0].startswith("\\"):
            return token[0][1]
        if token[0] == "{USER}" and user is not None:
            return user
        best = Fit.MAYBE
        return ANY

    pattern, name = _TOKEN.sub(expanded, value).lower(), name.lower()
    if "*" in pattern or "?" in pattern:
        return best if fnmatchcase(name, pattern.replace("[", "[[]")) else Fit.NO
    return best if pattern == name else Fit.NO
