"""Rewrites Informatica's own outer-join syntax, which is in braces, as standard SQL."""

import re

_BRACED = re.compile(r"\{\s*+(?:oj\s)?([^{}]*+)\}", re.IGNORECASE)
_CLAUSE = re.compile(r"\b(?:from|where)\b", re.IGNORECASE)
_CONTINUES = re.compile(r"\s*+(?:(?:and|or|group|order|union)\b|[);]|\Z)", re.IGNORECASE)
_WORD = re.compile(r"[\w$#]+")
_MAX_JOINS = 50


def with_plain_joins(sql: str) -> str:
    """Replace each braced join with a plain one.

    `sql` must have no comments. Anything not understood is left for the parser to refuse.
    """
    for _ in range(_MAX_JOINS):
        joins = (found for found in _BRACED.finditer(sql) if "join" in _words(found[1]))
        if not (join := next(joins, None)):
            break
        sql = _moved(sql[: join.start()], join[1], sql[join.end() :])
    return sql


def _moved(before: str, join: str, after: str) -> str:
    clauses = list(_CLAUSE.finditer(before))[-2:]
    if [each[0].lower() for each in clauses] != ["from", "where"]:
        return f"{before} {join} {after}"
    # A join in the WHERE clause replaces those tables of the FROM clause that it names.
    start, end, joined = clauses[0].end(), clauses[1].start(), set(_words(join))
    others = (t for t in before[start:end].split(",") if not joined.issuperset(_words(t)[-1:]))
    glue = "" if _CONTINUES.match(after) else "AND"
    return f"{before[:start]} {', '.join((join, *others))} {before[end:]} 1 = 1 {glue} {after}"


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
