"""Reads the declarations of variables, parameters, types and cursors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lakegraph.sql.blocks.nodes import Cursor, Declaration, Name, Node
from lakegraph.sql.blocks.statements import assignment_at, assignment_of, query_of, variable_name
from lakegraph.sql.blocks.stream import TokenStream
from lakegraph.sql.lineage.lexer import T_SQL, Token
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    name_at,
    skip_words,
    split_list,
    words,
)

_MODES = words("IN OUT INOUT VARIADIC")
_BEFORE_A_NAME = words("OR REPLACE VARIABLE VAR")
_NOT_A_COLUMN = words("PRIMARY UNIQUE CONSTRAINT INDEX CHECK FOREIGN")
_BEFORE_A_TYPE = words("CONSTANT IN OUT NOCOPY AS IS")


def parameters_of(tokens: Sequence[Token], stream: TokenStream) -> list[Declaration]:
    return [
        replace(
            declaration_of(name, its_type, stream),
            is_output=any(each.keyword in ("OUT", "INOUT", "OUTPUT") for each in item),
        )
        for item in split_list(tokens)
        for name, *its_type in [item[item[0].keyword in _MODES and len(item) > 1 :]]
    ]


def declarations_of(tokens: Sequence[Token], stream: TokenStream) -> Iterator[Node]:
    """Read what follows DECLARE or LET, or one entry of a section of declarations."""
    tokens = tokens[skip_words(keywords_of(tokens[:9]), 0, _BEFORE_A_NAME) :]
    keywords = keywords_of(tokens[:6])
    if not tokens or keywords[0] == "PRAGMA":
        return
    if keywords[0] in ("TYPE", "SUBTYPE") and keywords[2] in ("IS", "AS"):
        yield declaration_of(tokens[1], tokens[2:], stream, is_type=True)
    elif "CURSOR" in keywords[:4] and tokens[1:]:
        yield _cursor(tokens, stream)
    elif stream.dialect in T_SQL:
        for item in split_list(tokens):
            yield from _variables(item[:1], item[1:], stream)
    else:
        names_end = 1
        while tokens[names_end + 1 :] and tokens[names_end].keyword == ",":
            names_end += 2
        yield from _variables(tokens[:names_end:2], tokens[names_end:], stream)


def declaration_of(
    name: Token, its_type: Sequence[Token], stream: TokenStream, is_type: bool = False
) -> Declaration:
    keywords = keywords_of(its_type)
    start = skip_words(keywords, 0, _BEFORE_A_TYPE)
    fields: tuple[str, ...] = ()
    if keywords[start] in ("TABLE", "RECORD"):
        fields = field_names(group_at(its_type, start + 1)[0])
    if "OF" in keywords:
        start = keywords.index("OF") + 1
    end = find_outermost(its_type, ("%",), min(start, len(its_type)))
    named: Name = name_at(its_type[:end], start, stream.dialect)[0]
    attribute = keywords[end + 1] if keywords[end] == "%" else ""
    like = () if fields or attribute == "TYPE" else named
    anchor = {"TYPE": named[:-1], "ROWTYPE": named}.get(attribute, ())
    return Declaration(stream.line_of(name), variable_name(name), fields, like, anchor, is_type)


def field_names(tokens: Sequence[Token]) -> tuple[str, ...]:
    firsts = (item[0] for item in split_list(tokens))
    return tuple(first.name for first in firsts if first.keyword not in _NOT_A_COLUMN)


def _variables(
    names: Sequence[Token], rest: Sequence[Token], stream: TokenStream
) -> Iterator[Node]:
    type_end, value_start = assignment_at(rest, "DEFAULT")
    for name in names:
        declared = declaration_of(name, rest[:type_end], stream)
        yield declared
        if value := rest[value_start:]:
            yield assignment_of((declared.name,), value, stream)


def _cursor(tokens: Sequence[Token], stream: TokenStream) -> Node:
    """Read `CURSOR c (parameters) IS query`, or `c CURSOR (parameters) FOR query`."""
    name = tokens[tokens[0].keyword == "CURSOR"]
    query_start = find_outermost(tokens, ("FOR", "IS")) + 1
    if not tokens[query_start:]:
        return declaration_of(name, (), stream)
    head = tokens[:query_start]
    parameters = parameters_of(group_at(head, find_outermost(head, ("(",)))[0], stream)
    query = query_of(tokens[query_start:], (variable_name(name),), stream)
    return Cursor(stream.line_of(name), variable_name(name), query, parameters)
