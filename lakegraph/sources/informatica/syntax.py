"""Reads Informatica's own syntax: expressions, parameters, and the outer joins in its SQL."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<ignored>\s+|(?:--|//)[^\r\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|\d[\w.]*)
    |:\s*(?P<qualifier>[A-Za-z]+)\s*\.\s*(?P<qualified>[\w$#@.]+)(?P<arguments>\s*\()?
    |(?P<parameter>\$[\w$]+)
    |(?P<name>[^\W\d][\w$#@]*)(?P<call>\s*\()?
    |(?P<mark>.)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = frozenset({"and", "or", "not"})
CONSTANTS = frozenset(
    {"true", "false", "null", "sysdate", "systimestamp", "sessstarttime", "workflowstarttime"}
    | {"dd_insert", "dd_update", "dd_delete", "dd_reject", "proc_result", "spoutput"}
    | {"tc_continue_transaction", "tc_commit_before", "tc_commit_after"}
    | {"tc_rollback_before", "tc_rollback_after"}
)
# The second argument of these functions filters rows.
_AGGREGATES = frozenset(
    {"avg", "count", "first", "last", "max", "median", "min", "stddev", "sum", "variance"}
)
_LOOKUP = ":lkp"
_MAX_DEPTH = 200

# A lone dollar inside a word belongs to a name, such as Oracle's V$SESSION.
POWERCENTER_SYNTAX = re.compile(r"\$\$\w+|\$(?i:param|pm)\w+|(?<![\w$])\$[A-Za-z]\w*")
IICS_SYNTAX = re.compile(r"\$\$\w+|\$[A-Za-z_]\w*+\$")
# A placeholder in SQL for the part of a name that is not known.
UNBOUND = "lakegraph_unbound"
_LITERAL_OR_COMMENT = re.compile(r"('[^']*+'?|--[^\r\n]*+|/\*.*?(?:\*/|\Z))", re.DOTALL)
_BEFORE_A_NAME = re.compile(
    r"(?:\b(?:from|join|into|update|table)\b[\s(]*|[\w.\"\[`])\Z", re.IGNORECASE
)
_BEFORE_A_VALUE = re.compile(
    r"(?:[-+*/=<>|(,]|\b(?:and|or|not|where|on|when|then|else|between|like|by))\s*\Z", re.IGNORECASE
)
_AFTER_A_VALUE = re.compile(r"\s*+(?:[-+/=<>|,]|(?:as|from)\b)", re.IGNORECASE)
_LOOK_BACK = 80

_BRACED = re.compile(r"\{\s*+(?:oj\s)?([^{}]*+)\}", re.IGNORECASE)
_CLAUSE = re.compile(r"\b(?:from|where)\b", re.IGNORECASE)
_CONTINUES = re.compile(r"\s*+(?:(?:and|or|group|order|union)\b|[);]|\Z)", re.IGNORECASE)
_WORD = re.compile(r"[\w$#]+")
_MAX_JOINS = 50


class RefKind(Enum):
    PORT = auto()
    LOOKUP = auto()
    PARAMETER = auto()
    # A procedure or a macro, or text that is no expression.
    UNKNOWN = auto()
    # ERROR or ABORT, which reject the row.
    REJECTION = auto()


class Reference(NamedTuple):
    """One thing that an expression refers to."""

    kind: RefKind
    name: str = ""
    # True if it only decides which value is taken, as a condition does.
    is_indirect: bool = False


@dataclass
class _Call:
    function: str
    arguments: list[set[Reference]] = field(default_factory=lambda: [set()])

    def references(self) -> Iterator[Reference]:
        for position, argument in enumerate(self.arguments):
            chooses = self._chooses(position)
            yield from (each._replace(is_indirect=True) if chooses else each for each in argument)

    def _chooses(self, position: int) -> bool:
        if self.function == "decode":
            return position == 0 or (position % 2 == 1 and position < len(self.arguments) - 1)
        if self.function in _AGGREGATES:
            return position == 1
        return self.function == _LOOKUP or (self.function == "iif" and position == 0)


def references(expression: str) -> set[Reference]:
    calls = [_Call("")]
    for token in _TOKEN.finditer(expression):
        if token["mark"] in ("'", '"') or len(calls) > _MAX_DEPTH:
            return {Reference(RefKind.UNKNOWN)}
        if reference := _reference(token):
            calls[-1].arguments[-1].add(reference)
        if token["arguments"]:
            calls.append(_Call(f":{token['qualifier'].lower()}"))
        elif token["call"] or token["mark"] == "(":
            calls.append(_Call((token["name"] or "").lower()))
        elif token["mark"] == ",":
            calls[-1].arguments.append(set())
        elif token["mark"] == ")":
            closed = calls.pop()
            if not calls:
                return {Reference(RefKind.UNKNOWN)}
            calls[-1].arguments[-1].update(closed.references())
    return set(calls[0].references()) if len(calls) == 1 else {Reference(RefKind.UNKNOWN)}


def _reference(token: re.Match[str]) -> Reference | None:
    if qualifier := (token["qualifier"] or "").lower():
        if qualifier == "lkp":
            return Reference(RefKind.LOOKUP, token["qualified"].casefold())
        # A user's function sees only its arguments, and a sequence reads nothing.
        return None if qualifier in ("udf", "seq") else Reference(RefKind.UNKNOWN)
    if token["parameter"]:
        return Reference(RefKind.PARAMETER, token["parameter"])
    name = (token["name"] or "").casefold()
    if token["call"]:
        return Reference(RefKind.REJECTION) if name in ("error", "abort") else None
    return Reference(RefKind.PORT, name) if name and name not in _OPERATORS else None


def key_of(name: str) -> str:
    return name.strip("$").casefold()


@dataclass(frozen=True)
class Parameters:
    """One job's parameters, which Informatica replaces in names, SQL and expressions before use."""

    syntax: re.Pattern[str]
    values: Mapping[str, str]
    # Parameters declared as numbers or dates, which cannot hold a name or a piece of SQL.
    scalars: set[str] = field(default_factory=set)
    # Parameters declared to hold a piece of an expression.
    expressions: set[str] = field(default_factory=set)

    def bound(self, text: str) -> str:
        return self.syntax.sub(lambda found: self.values.get(key_of(found[0]), found[0]), text)

    def unbound(self, text: str) -> list[str]:
        return self.syntax.findall(text)

    def is_code(self, name: str) -> bool:
        """Check whether an expression takes the parameter as code, and not as a value."""
        return name.endswith("$") or key_of(name) in self.expressions

    def in_expression(self, expression: str) -> str:
        return self.syntax.sub(
            lambda found: self.bound(found[0]) if self.is_code(found[0]) else found[0], expression
        )

    def in_sql(self, sql: str) -> tuple[str, list[str]]:
        """Return parseable SQL, and the unbound parameters that could change what it reads."""
        missing = []

        def replaced(found: re.Match[str]) -> str:
            placeholder = _placeholder_for(found)
            if placeholder == UNBOUND or key_of(found[0]) not in self.scalars:
                missing.append(found[0])
            return placeholder

        pieces = _LITERAL_OR_COMMENT.split(self.bound(sql))
        pieces[1::2] = map(_neutralised, pieces[1::2])
        return self.syntax.sub(replaced, "".join(pieces)), missing


def _neutralised(piece: str) -> str:
    """Hide any parameter in a literal, where it is only a value, or blank out a comment."""
    return piece.replace("$", "_") if piece.startswith("'") else " "


def _placeholder_for(parameter: re.Match[str]) -> str:
    """Replace an unbound parameter in SQL: a name, a value, or else a hint or clause to drop."""
    sql, start, end = parameter.string, *parameter.span()
    before = sql[max(0, start - _LOOK_BACK) : start]
    if _BEFORE_A_NAME.search(before) or sql.startswith(".", end):
        return UNBOUND
    return "NULL" if _BEFORE_A_VALUE.search(before) or _AFTER_A_VALUE.match(sql, end) else ""


def with_plain_joins(sql: str) -> str:
    """Rewrite the braced outer joins in SQL with no comments. Others are left for the parser."""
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
