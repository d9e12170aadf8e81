"""Finds the tables that a statement may name, without parsing it. It errs towards too many."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lakegraph.sql.lineage.lexer import Kind, Token, code_of
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.sql.templates import has_placeholder

# A name that directly follows one of these is a variable, or the end of a template.
_VARIABLE_MARKS = frozenset("}$&:@%")
_LOOKS_LIKE_SQL = re.compile(r"\b(?:select|from|join|insert|merge|update|delete)\s", re.IGNORECASE)
_DOTTED_NAME = re.compile(r"[\w$]*(?:\.[\w$]+)*")
_QUOTES = re.compile(r"\A(?:\$\w*\$|\w*['\"`\[]+)|(?:\$\w*\$|['\"]+)\Z")
_MAX_STRING_DEPTH = 3
_NOTHING = Token(Kind.SYMBOL, "", -1)


def mentioned_tables(
    sql: str, dialect: str | None, defaults: TableName = (), *, in_any_literal: bool = True
) -> frozenset[TableName]:
    """Return every name in the text, folded, as `(schema, table)` or, with no schema, `(table,)`.

    Strings that hold SQL are searched too, as in a routine's body. `in_any_literal` adds the
    strings that are only a name, as in `CALL load('raw.orders')`.
    """
    tokens = list(code_of(sql, dialect))
    return mentioned_among(tokens, dialect, defaults, in_any_literal=in_any_literal)


def mentioned_in_strings(expression: str, dialect: str | None) -> frozenset[TableName]:
    """Return the names in an expression's strings, which may be SQL or a qualified table name."""
    if "'" not in expression and '"' not in expression and "$$" not in expression:
        return frozenset()
    strings = (each for each in code_of(expression, dialect) if each.kind is Kind.STRING)
    return mentioned_among([each for each in strings if {".", " "} & set(each.text)], dialect, ())


def mentioned_among(
    tokens: Sequence[Token],
    dialect: str | None,
    defaults: TableName,
    *,
    in_any_literal: bool = True,
) -> frozenset[TableName]:
    """Like `mentioned_tables`, for some of a statement's tokens."""
    schema = folded(filter(None, defaults[-1:]))
    return frozenset(_mentions(tokens, dialect, schema, in_any_literal, 0))


def _mentions(
    tokens: Sequence[Token],
    dialect: str | None,
    schema: TableName,
    in_any_literal: bool,
    depth: int,
) -> Iterator[TableName]:
    for parts in _dotted_names(tokens):
        *qualifier, table = (*schema, *folded(parts))[-2:]
        # `orders$history` is a part of `orders`.
        for name in {table, table.partition("$")[0]} - {""}:
            yield (*filter(None, qualifier), name)
    for token in tokens:
        if token.kind in (Kind.STRING, Kind.DAMAGE) and depth < _MAX_STRING_DEPTH:
            text = _QUOTES.sub("", token.text).replace("''", "'")
            if _LOOKS_LIKE_SQL.search(text) or (in_any_literal and _DOTTED_NAME.fullmatch(text)):
                # It may run with another default schema than the statement around it.
                inner = list(code_of(text, dialect))
                yield from _mentions(inner, dialect, (), in_any_literal, depth + 1)


def _dotted_names(tokens: Sequence[Token]) -> Iterator[list[str]]:
    """Yield dotted names. An unknown part is empty, as in `${schema}.orders` or `db..orders`."""
    parts: list[str] = []
    for before, token in pairwise([_NOTHING, *tokens, _NOTHING]):
        if token.keyword == ".":
            parts += [] if before.is_name else [""]
            continue
        if parts and not (token.is_name and before.keyword == "."):
            yield parts
            # `orders.id%TYPE` is the type of a column.
            if token.keyword == "%" and len(parts) > 1:
                yield parts[:-1]
            parts = []
        if token.is_name:
            is_variable = before.end == token.start and before.keyword in _VARIABLE_MARKS
            # BigQuery puts a whole name in one pair of quotes.
            parts += (
                [""]
                if is_variable
                else ["" if has_placeholder(p) else p for p in token.name.split(".")]
            )
