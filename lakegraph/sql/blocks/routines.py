"""Reads the definitions of procedures, functions, triggers, tasks and packages."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from lakegraph.sql.blocks.declarations import declaration_of, field_names, parameters_of
from lakegraph.sql.blocks.nodes import Declaration, Name, Node, Package, Routine, Unread
from lakegraph.sql.blocks.other_languages import embedded_statements
from lakegraph.sql.blocks.statements import QUERY_WORDS, evaluations_in, statement_of
from lakegraph.sql.blocks.stream import ENDS, TokenStream
from lakegraph.sql.lineage.lexer import MYSQL, T_SQL, Kind, Token
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    spelt_name_at,
    string_value,
    words,
)

if TYPE_CHECKING:
    from lakegraph.sql.blocks.reader import BlockReader

_KINDS = words("PROCEDURE PROC FUNCTION TRIGGER PACKAGE TASK EVENT PIPE MACRO ALERT")
_MODIFIERS = words(
    "OR REPLACE ALTER EDITIONABLE NONEDITIONABLE SECURE TEMP TEMPORARY AGGREGATE CONSTRAINT TABLE"
)
_ORACLE_MEMBERS = words("PROCEDURE FUNCTION PACKAGE")
_SQL_LANGUAGES = ("", "sql", "plpgsql")
# Where a body needs no AS before it, one of these words starts it.
_BODY_STARTS = words("BEGIN RETURN")
_MYSQL_BODY_STARTS = _BODY_STARTS | words(
    "SELECT WITH INSERT UPDATE DELETE REPLACE CALL IF CASE WHILE LOOP REPEAT TRUNCATE "
    "CREATE DROP SET"
)


def is_at_routine(stream: TokenStream) -> bool:
    return _kind_ahead(stream) is not None


def _kind_ahead(stream: TokenStream) -> int | None:
    """Return how far ahead the word such as PROCEDURE is, if a definition comes next."""
    first, dialect = stream.keyword(), stream.dialect
    if first in _ORACLE_MEMBERS and dialect == "oracle":
        return 0
    if not (
        first == "CREATE"
        or (first == "ALTER" and dialect in T_SQL)
        or (first == "REPLACE" and dialect == "teradata")
    ):
        return None
    at = next(at for at in range(1, 8) if stream.keyword(at) not in _MODIFIERS or at == 7)
    if stream.keyword(at) == "DEFINER":
        kinds = (n for n in range(at, at + 8) if stream.keyword(n) in (*_KINDS, "VIEW"))
        at = next(kinds, at)
    kind = stream.keyword(at)
    if stream.keyword(at - 1) == "TABLE":
        return at if kind == "FUNCTION" and dialect == "bigquery" else None
    is_type_body = kind == "TYPE" and stream.keyword(at + 1) == "BODY"
    return at if kind in _KINDS or is_type_body else None


@dataclass
class _Header:
    """A routine's tokens after its name, apart from its parameters and its body."""

    tokens: list[Token] = field(default_factory=list)

    def after(self, keyword: str) -> Sequence[Token]:
        return self.tokens[find_outermost(self.tokens, (keyword,)) + 1 :]

    def take_until(self, stream: TokenStream, stops: Collection[str]) -> None:
        """Take tokens up to a stop. A stop such as the AS of `EXECUTE AS OWNER` is passed over."""
        self.tokens += stream.take_until(stops)
        while (stream.last.keyword, stream.keyword()) in _NO_STOPS or (
            stream.keyword() == "AS" and stream.last.text.startswith("@")
        ):
            self.tokens += [stream.take(), *stream.take_until(stops)]


_NO_STOPS = {("EXECUTE", "AS"), ("EXEC", "AS"), ("CHARACTER", "SET"), ("SELF", "AS")}


def read_routine(reader: "BlockReader") -> list[Node]:
    stream = reader.stream
    first = stream.peek()
    for _ in range(_kind_ahead(stream) or 0):
        stream.take()
    kind = stream.take().keyword.replace("PROCEDURE", "PROC").replace("PROC", "PROCEDURE")
    _ = stream.accept("BODY") or stream.accept("IF", "NOT", "EXISTS")
    name, line = _take_name(stream), stream.line_of(first)
    if kind in ("PACKAGE", "TYPE"):
        return _package(reader, first, name)
    parameters, header = parameters_of(stream.take_group(), stream), _Header()
    body: list[Node] | None
    if stream.dialect in T_SQL:
        header.take_until(stream, ("AS", "BEGIN", "RETURN"))
        listed = header.tokens[: find_outermost(header.tokens, ("WITH", "RETURNS", "ON"))]
        parameters += parameters_of(listed, stream)
        stream.accept("AS")
        body = _external(stream, line) if stream.is_at("EXTERNAL") else reader.statements()
    elif stream.dialect == "oracle":
        body = _oracle_body(reader, kind, header)
    else:
        body = _body(reader, kind, header)
    if body is None:
        return []
    table = spelt_name_at(header.after("ON"), 0, stream.dialect)[0] if kind == "TRIGGER" else ()
    sql = stream.text_of([first, stream.last])
    result, schedule = _result(header, stream), _schedule(header, stream)
    return [
        Routine(
            line, kind, name, sql, parameters, body, result, table, _row_names(header), schedule
        )
    ]


def _take_name(stream: TokenStream) -> Name:
    tokens = [stream.take()] if stream.peek().is_name else []
    while tokens and stream.keyword() not in ENDS:
        joined = {stream.keyword(), stream.last.keyword}
        if "." not in joined and not ("-" in joined and stream.last.end == stream.peek().start):
            break
        tokens.append(stream.take())
    return spelt_name_at(
        [each._replace(keyword="") if each.is_name else each for each in tokens], 0, stream.dialect
    )[0]


def _package(reader: "BlockReader", first: Token, name: Name) -> list[Node]:
    stream = reader.stream
    stream.take_until(("IS", "AS"))
    _ = stream.accept("IS") or stream.accept("AS")
    members = reader.declaration_section()
    line = stream.line_of(first)
    if not stream.is_at("BEGIN"):
        return [Package(line, name, [*members, *reader.end(first, "")])]
    start = stream.peek()
    body = reader.block([])
    sql = stream.text_of([start, stream.last])
    initializer = Routine(stream.line_of(start), "PROCEDURE", ("initialization",), sql, [], body)
    return [Package(line, name, [*members, initializer])]


def _oracle_body(reader: "BlockReader", kind: str, header: _Header) -> list[Node] | None:
    """Read a PL/SQL body. Returns None for a routine that is only announced."""
    stream = reader.stream
    starts = ("DECLARE", "BEGIN", "CALL", "COMPOUND") if kind == "TRIGGER" else ("IS", "AS")
    header.take_until(stream, starts)
    line = stream.line_of(stream.peek())
    if stream.is_at("CALL"):
        return reader.statement()
    if stream.accept("COMPOUND", "TRIGGER"):
        return _compound_trigger(reader)
    if not (stream.accept("IS") or stream.accept("AS") or stream.keyword() in starts):
        return None
    if stream.keyword() in ("LANGUAGE", "EXTERNAL"):
        return _external(stream, line)
    return reader.block(reader.declaration_section())


def _compound_trigger(reader: "BlockReader") -> list[Node]:
    """Read the sections of a compound trigger, each as `AFTER … IS BEGIN … END AFTER …;`."""
    stream = reader.stream
    nodes: list[Node] = []
    while stream.keyword() not in ("END", *ENDS):
        if stream.keyword() in ("BEFORE", "AFTER", "INSTEAD"):
            stream.take_until(("IS",))
            stream.accept("IS")
            nodes += reader.block(reader.declaration_section())
            stream.take_until()
        else:
            nodes += reader.declaration()
        stream.accept(";")
    stream.take_until()
    return nodes


def _body(reader: "BlockReader", kind: str, header: _Header) -> list[Node]:
    stream = reader.stream
    if kind == "TRIGGER":
        header.take_until(stream, ("ON",))
    is_bare = stream.dialect in (*MYSQL, "teradata", "sqlite")
    stops = set(_MYSQL_BODY_STARTS if is_bare else _BODY_STARTS)
    stops.add({"TRIGGER": "EXECUTE", "EVENT": "DO", "ALERT": "THEN"}.get(kind, "AS"))
    header.take_until(stream, stops)
    line = stream.line_of(stream.peek())
    if stream.accept("EXECUTE") and (call := stream.take_until()):
        return statement_of([call[0]._replace(keyword="CALL"), *call[1:]], stream, False)
    _ = stream.accept("AS") or stream.accept("DO") or stream.accept("THEN")
    if stream.peek().kind is Kind.STRING:
        body = stream.take()
        header.tokens += stream.take_until()
        return _quoted_body(reader, kind, header, body)
    if kind == "MACRO" and stream.accept("("):
        nodes = reader.statements((")",))
        stream.accept(")")
        return nodes
    if stream.is_at("(") and stream.keyword(1) not in QUERY_WORDS:
        return evaluations_in(stream.take_until(), stream)
    if stream.keyword() in (";", *ENDS) and _language(header) not in _SQL_LANGUAGES:
        return _external(stream, line)
    return reader.inner_statement()


def _quoted_body(reader: "BlockReader", kind: str, header: _Header, body: Token) -> list[Node]:
    stream = reader.stream
    text, line = string_value(body, stream.dialect), stream.line_of(body)
    if _language(header) not in _SQL_LANGUAGES:
        return embedded_statements(text, line)
    inner = TokenStream(text, stream.dialect, line)
    is_expression = inner.keyword() not in (*QUERY_WORDS, "BEGIN", "DECLARE")
    if kind == "FUNCTION" and stream.dialect not in ("postgres", None) and is_expression:
        return evaluations_in(inner.take_until(), inner)
    return reader.quoted_script(body)


def _external(stream: TokenStream, line: int) -> list[Node]:
    stream.take_until()
    return [Unread(line, "", "The routine's code is not in the script.")]


def _language(header: _Header) -> str:
    named = header.after("LANGUAGE")
    return named[0].name.strip("'").lower() if named else ""


def _result(header: _Header, stream: TokenStream) -> Declaration | None:
    returned = header.after("RETURNS")
    keywords = keywords_of(returned[:2])
    if keywords[1] == "TABLE" and returned[0].text.startswith("@"):
        return declaration_of(returned[0], returned[1:], stream)
    if keywords[0] == "TABLE":
        return Declaration(stream.line_of(returned[0]), "", field_names(group_at(returned, 1)[0]))
    return None


def _row_names(header: _Header) -> list[str]:
    clause = header.after("REFERENCING")
    names = clause[: find_outermost(clause, ("FOR", "WHEN"))]
    return [each.name.lower() for each in names if each.keyword not in ("AS", "TABLE", "ROW")]


def _schedule(header: _Header, stream: TokenStream) -> str | None:
    """Return a Snowflake task's SCHEDULE or AFTER, or the SCHEDULE of a MySQL event."""
    given = header.after("SCHEDULE")
    if given[1:] and given[0].keyword == "=" and given[1].kind is Kind.STRING:
        return string_value(given[1], stream.dialect)
    if given:
        return stream.text_of(
            given[: find_outermost(given, ("ON", "ENABLE", "DISABLE", "COMMENT"))]
        )
    if stream.dialect != "snowflake" or not (tasks := header.after("AFTER")):
        return None
    is_joined = (not {",", "."}.isdisjoint((a.keyword, b.keyword)) for a, b in pairwise(tasks))
    last = next((at for at, joined in enumerate(is_joined) if not joined), len(tasks) - 1)
    return f"AFTER {stream.text_of(tasks[: last + 1])}"
