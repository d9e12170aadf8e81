"""Matches table names to wildcard patterns, last part first, since a catalog can be left out."""

from fnmatch import fnmatchcase

from lakegraph.sources.ogg.clauses import Part, Pattern
from lakegraph.sql.lineage.results import TableName

# These platforms store an unquoted name in upper case. GoldenGate's own names follow Oracle's.
_UPPER_CASE = ("oracle", "db2", "ogg")


def has_wildcard(pattern: Pattern) -> bool:
    return any("*" in part.text or "?" in part.text for part in pattern)


def matches(pattern: Pattern, table: TableName) -> bool:
    return all(map(_part_matches, reversed(pattern), reversed(table)))


def spelt(pattern: Pattern, platform: str) -> TableName:
    is_folded = platform in _UPPER_CASE
    return tuple(p.text.upper() if is_folded and not p.is_quoted else p.text for p in pattern)


def renamed(source: TableName, target: TableName) -> TableName:
    """Return a target's name, with each asterisk replaced by the whole of the source's part."""
    theirs = ("",) * (len(target) - len(source)) + source[-len(target) :]
    parts = (part.replace("*", its) for part, its in zip(target, theirs, strict=False))
    return tuple(filter(None, parts))


def _part_matches(part: Part, name: str) -> bool:
    pattern = part.text.replace("[", "[[]")
    if part.is_quoted:
        return fnmatchcase(name, pattern)
    return fnmatchcase(name.upper(), pattern.upper())
