"""Runs sqlglot's parser under a deadline, and reads table names from its syntax trees."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token

from lakegraph.runtime.read_log import note_chance
from lakegraph.sql.lineage.grammar import extended
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.results import TableName, Unreadable, folded, name_part
from lakegraph.sql.lineage.rewrites import is_misread, rewritten
from lakegraph.sql.templates import has_placeholder

# sqlglot's warnings quote the statement, which may hold literals.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

# Athena's parser only delegates to these two parsers, which the deadline would not reach.
_PARSED_AS = {"athena": ("trino", "hive")}
_PARTITION_DECORATOR = re.compile(r"\$\w+$")
PLAIN_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")


class Deadline:
    """One statement's time limit. The analysis checks it, since a thread cannot be interrupted."""

    def __init__(self, seconds: float) -> None:
        self._ends_at = monotonic() + seconds

    def check(self) -> None:
        if monotonic() >= self._ends_at:
            note_chance()
            raise Unreadable("Reading the statement took longer than the time limit.")

    @contextmanager
    def paused(self) -> Iterator[None]:
        started_at = monotonic()
        try:
            yield
        finally:
            self._ends_at += monotonic() - started_at


def parse(sql: str, dialect: str | None, deadline: Deadline) -> list[exp.Expr]:
    try:
        return _parse(
            rewritten(sql, dialect) if is_misread(sql, dialect) else sql, dialect, deadline
        )
    except Unreadable:
        deadline.check()
        return _parse(rewritten(sql, dialect), dialect, deadline)


def _parse(sql: str, dialect: str | None, deadline: Deadline) -> list[exp.Expr]:
    problem = "The statement could not be parsed."
    for name in _PARSED_AS.get(dialect or "", (dialect,)):
        grammar = Dialect.get_or_raise(name)
        parser = _with_deadline(extended(grammar.parser_class, name))(dialect=grammar)
        parser.deadline = deadline
        try:
            trees = parser.parse(_tokens(sql, grammar, deadline), sql)
        except (ParseError, TokenError) as error:
            # The tokenizer wraps every error in its own.
            deadline.check()
            if isinstance(error.__cause__, RecursionError):
                raise RecursionError from None
            continue
        statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
        if not any(isinstance(statement, exp.Command) for statement in statements):
            return statements
        problem = "This kind of statement is not understood."
    raise Unreadable(problem)


def parts_of(table: exp.Expr, dialect: str | None, defaults: TableName) -> TableName:
    """Return a table's name, or nothing for a function, a stage or a name made at run time."""
    this = table.this
    if isinstance(this, exp.Parameter) and dialect in T_SQL and not table.args.get("db"):
        return (f"@{this.name}",)
    if not isinstance(table, exp.Table) or not this:
        return ()
    if not all(isinstance(part, exp.Identifier) for part in table.parts):
        return ()
    *qualifiers, name = (
        name_part(it.name, it.args.get("quoted", False), dialect) for it in table.parts
    )
    if this.args.get("temporary") or this.args.get("global_"):
        return (("##" if this.args.get("global_") else "#") + name,)
    if name.startswith("#") and dialect in T_SQL:
        return (name,)
    if any(map(has_placeholder, (*qualifiers, name))):
        return ()
    # In a Delta Live Tables pipeline, LIVE stands for the pipeline's own schema.
    if dialect == "databricks" and folded(qualifiers) == ("live",):
        return (name,)
    if table.catalog and not table.db:
        qualifiers.append("PUBLIC" if dialect == "snowflake" else "".join(defaults[1:]) or "dbo")
    return (*qualifiers, _PARTITION_DECORATOR.sub("", name) if dialect == "bigquery" else name)


def children(node: exp.Expr, key: str) -> list[exp.Expr]:
    """Return a node's argument as a list, whether it is missing, one node or several."""
    found = node.args.get(key)
    candidates = found if isinstance(found, list) else [found]
    return [each for each in candidates if isinstance(each, exp.Expr)]


def _tokens(sql: str, grammar: Dialect, deadline: Deadline) -> list[Token]:
    tokenizer = grammar.tokenizer()
    core_class: Any = type(tokenizer._core)

    def add(self: Any, *arguments: Any, **options: Any) -> None:
        deadline.check()
        core_class._add(self, *arguments, **options)

    members = {"__slots__": (), "_add": add}
    tokenizer._core.__class__ = type(core_class.__name__, (core_class,), members)
    return tokenizer.tokenize(sql)


@cache
def _with_deadline(parser_class: Any) -> Any:
    def advance(self: Any, times: int = 1) -> None:
        self.deadline.check()
        parser_class._advance(self, times)

    # Every step forward and every backtrack goes through `_advance`.
    return type(parser_class.__name__, (parser_class,), {"_advance": advance})
