"""Works out the text of a string expression, such as the one that dynamic SQL runs.

A piece that only a run knows becomes a placeholder, as a template with no value does.
"""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import count, islice, pairwise, product
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import Kind, Token
from lakegraph.sql.lineage.tokens import (
    group_at,
    name_in,
    opening_tokens,
    outermost,
    split_list,
    string_value,
)
from lakegraph.sql.templates import placeholder

# The most texts that one expression is taken to have, by way of different branches.
MAX_TEXTS = 8
_MAX_CHARACTERS = 200_000
_MAX_DEPTH = 20
UNKNOWN_TEXT = frozenset([placeholder()])

_CALL = re.compile(r"IDENTIFIER\s*\(", re.IGNORECASE)
_SNOWFLAKE_CALL = re.compile(rf"{_CALL.pattern}|TABLE\s*\(\s*['$:]", re.IGNORECASE)
_FORMAT_FIELD = re.compile(r"%(?:(\d+)\$)?-?\d*([%a-zA-Z])")


def _formatted(pattern: str, *arguments: str) -> str:
    positions = count()

    def filled(field: re.Match[str]) -> str:
        if field[2] == "%":
            return "%"
        at = int(field[1]) - 1 if field[1] else next(positions)
        text = arguments[at] if 0 <= at < len(arguments) else placeholder()
        return _as_literal(text) if field[2] in "LT" else text

    return _FORMAT_FIELD.sub(filled, pattern)


def _as_literal(text: str, *_: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _replaced(text: str, old: str = "", new: str = "", *_: str) -> str:
    is_bounded = old and text.count(old) * len(new) <= _MAX_CHARACTERS
    return text.replace(old, new) if is_bounded else placeholder()


def _character(code: str, *_: str) -> str:
    return chr(int(code)) if re.fullmatch(r"[0-9]{1,3}", code) else placeholder()


_FUNCTIONS: dict[str, Callable[..., str]] = {
    "CHAR": _character,
    "CHR": _character,
    "NCHAR": _character,
    "CONCAT": lambda *texts: "".join(texts),
    "CONCAT_WS": lambda separator, *texts: separator.join(texts),
    "FORMAT": _formatted,
    "LOWER": lambda text, *_: text.lower(),
    "UPPER": lambda text, *_: text.upper(),
    "TRIM": lambda text, *_: text.strip(),
    "QUOTENAME": lambda text, mark="[", *_: _as_literal(text) if mark == "'" else f"[{text}]",
    "QUOTE_IDENT": lambda text, *_: text,
    "QUOTE": _as_literal,
    "QUOTE_LITERAL": _as_literal,
    "QUOTE_NULLABLE": _as_literal,
    "REPLACE": _replaced,
}


class Strings(NamedTuple):
    """Evaluates string expressions. `of_variable` gives the texts that a variable may hold."""

    dialect: str | None
    of_variable: Callable[[str], Collection[str] | None]

    def texts(self, expression: str) -> frozenset[str]:
        return self._joined(opening_tokens(expression, self.dialect), 0)

    def with_identifiers(self, sql: str) -> str:
        """Replace each `IDENTIFIER(expression)` with the name that it gives, or a placeholder."""
        call = _SNOWFLAKE_CALL if self.dialect == "snowflake" else _CALL
        if not call.search(sql):
            return sql
        tokens, pieces, copied_to = opening_tokens(sql, self.dialect), [], 0
        for at, token in enumerate(tokens):
            is_call = token.keyword in ("IDENTIFIER", "TABLE") and call.match(sql, token.start)
            if not is_call or token.start < copied_to:
                continue
            argument, end = group_at(tokens, at + 1)
            if argument and end <= len(tokens):
                name, *others = self._joined(argument, 0)
                is_name = not others and name_in(name.replace(placeholder(), "x"), self.dialect)
                pieces += [sql[copied_to : token.start], name if is_name else placeholder()]
                copied_to = tokens[end - 1].end
        return "".join([*pieces, sql[copied_to:]])

    def _joined(self, tokens: Sequence[Token], depth: int) -> frozenset[str]:
        cuts = [-1, *(at for at, word in outermost(tokens) if word in ("|", "+")), len(tokens)]
        operands = (tokens[start + 1 : end] for start, end in pairwise(cuts))
        return _applied(_FUNCTIONS["CONCAT"], [self._operand(it, depth) for it in operands if it])

    def _operand(self, tokens: Sequence[Token], depth: int) -> frozenset[str]:
        first = tokens[0]
        if all(token.kind is Kind.STRING for token in tokens):
            return frozenset(["".join(string_value(token, self.dialect) for token in tokens)])
        if len(tokens) == 1 and first.kind is Kind.NUMBER:
            return frozenset([first.text])
        if tokens[-1].is_name and (len(tokens) == 1 or (len(tokens) == 2 and first.text in "@$:")):
            name = "".join(token.name for token in tokens).lower().removeprefix(":")
            return frozenset(self.of_variable(name) or UNKNOWN_TEXT)
        function = _FUNCTIONS.get(first.keyword)
        inside, end = group_at(tokens, int(first.keyword != "("))
        if not inside or end != len(tokens) or depth > _MAX_DEPTH:
            return UNKNOWN_TEXT
        if first.keyword == "(":
            return self._joined(inside, depth + 1)
        arguments = split_list(inside) if function else []
        if not function or not arguments:
            return UNKNOWN_TEXT
        return _applied(function, [self._joined(each, depth + 1) for each in arguments])


def _applied(function: Callable[..., str], arguments: list[frozenset[str]]) -> frozenset[str]:
    choices = list(islice(product(*arguments), MAX_TEXTS + 1))
    if len(choices) > MAX_TEXTS:
        # The pieces that vary are given up, and the text around them is kept.
        choices = list(product(*(each if len(each) == 1 else UNKNOWN_TEXT for each in arguments)))
    if any(sum(map(len, each)) > _MAX_CHARACTERS for each in choices):
        return UNKNOWN_TEXT
    return frozenset(function(*each) for each in choices)
