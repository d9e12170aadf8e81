"""Substitutes parameters, which Informatica replaces in names, SQL and expressions before use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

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


def key_of(name: str) -> str:
    return name.strip("$").casefold()


@dataclass(frozen=True)
class Parameters:
    """The parameters of one job: their syntax, their known values and their declared types."""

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
            stand_in = _placeholder_for(found)
            if stand_in == UNBOUND or key_of(found[0]) not in self.scalars:
                missing.append(found[0])
            return stand_in

        pieces = _LITERAL_OR_COMMENT.split(self.bound(sql))
        pieces[1::2] = map(_neutralised, pieces[1::2])
        return self.syntax.sub(replaced, "".join(pieces)), missing


def _neutralised(piece: str) -> str:
    """Hide any parameter in a literal, where it is only a value, or blank out a comment."""
    return piece.replace("$", "_") if piece.startswith("'") else " "


def _placeholder_for(parameter: re.Match[str]) -> str:
    """Return the text that replaces an unbound parameter in SQL.

    One that is neither a name nor a value is a hint or a further clause, and is dropped.
    """
    sql, start, end = parameter.string, *parameter.span()
    before = sql[max(0, start - _LOOK_BACK) : start]
    if _BEFORE_A_NAME.search(before) or sql.startswith(".", end):
        return UNBOUND
    return "NULL" if _BEFORE_A_VALUE.search(before) or _AFTER_A_VALUE.match(sql, end) else ""
