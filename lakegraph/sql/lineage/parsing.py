"""Runs sqlglot's parser under a deadline, and reads table names from its syntax trees."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from time import monotonic
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token

from lakegraph.runtime.read_log import note_chance
from lakegraph.sql.lineage.lexer import T_SQL, code_of
from lakegraph.sql.lineage.results import TableName, Unreadable

# sqlglot's warnings quote the statement, which may hold literals.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

# Athena's parser only delegates to these two parsers, which the deadline would not reach.
_PARSED_AS = {"athena": ("trino", "hive")}
_PARTITION_DECORATOR = re.compile(r"\$\w+$")
PLAIN_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE", "SELECT", "WITH", "CREATE", "DROP")
_VIEW_ENDING = re.compile(
    r"\sWITH\s+(?:(?:NO\s+)?DATA|READ\s+ONLY|(?:(?:LOCAL|CASCADED)\s+)?CHECK\s+OPTION)[\s;]*\Z",
    re.IGNORECASE,
)

# Trino spells out the defaults of its JSON functions when it stores a view.
_JSON_CLAUSE = re.compile(
    r"""('[^']*'|"[^"]*")|\bFORMAT JSON\b|\bWITHOUT (?:ARRAY WRAPPER|UNIQUE KEYS)\b"""
    r"|\b(?:NULL|ERROR|TRUE|FALSE|UNKNOWN|ABSENT|EMPTY \w+) ON (?:EMPTY|ERROR|NULL)\b"
)

# In these dialects, sqlglot takes the time unit for a column and drops the last argument.
_WITHOUT_UNITS = (None, "postgres", "mysql", "trino", "presto", "athena", "hive", "sqlite")
_UNIT_FIRST = re.compile(
    r"""('[^']*'|"[^"]*")|\bDATE(?:DIFF|ADD)\s*\(\s*"""
    r"(?:year|quarter|month|week|day|hour|minute|(?:milli)?second)s?\s*,"
    r"(?=(?:[^(),]|\([^()]*\))*,)",
    re.IGNORECASE,
)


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
    sql = _in_parseable_form(sql, dialect)
    problem = "The statement could not be parsed."
    for name in _PARSED_AS.get(dialect or "", (dialect,)):
        grammar = Dialect.get_or_raise(name)
        parser = _with_deadline(grammar.parser_class)(dialect=grammar)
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
    if isinstance(this, exp.Parameter) and dialect in T_SQL:
        return (f"@{this.name}",)
    if isinstance(this, exp.DynamicIdentifier) and isinstance(this.this, exp.Literal):
        return tuple(this.name.split(".")) if PLAIN_NAME.fullmatch(this.name) else ()
    if not isinstance(table, exp.Table) or not this:
        return ()
    if not all(isinstance(part, exp.Identifier) for part in table.parts):
        return ()
    *qualifiers, name = (part.name for part in table.parts)
    if this.args.get("temporary") or this.args.get("global_"):
        return (("##" if this.args.get("global_") else "#") + name,)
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


def _in_parseable_form(sql: str, dialect: str | None) -> str:
    """Rewrite common forms that sqlglot cannot parse as ones that move the same data."""
    if dialect == "trino" and "JSON_" in sql:
        sql = _JSON_CLAUSE.sub(lambda found: found[1] or "", sql)
    if dialect in _WITHOUT_UNITS:
        sql = _UNIT_FIRST.sub(lambda found: found[1] or "date_arithmetic(", sql)
    opening = list(islice(code_of(sql, dialect), 6))
    keywords = [token.keyword for token in opening]
    match keywords:
        case ["REPLACE" | "UPSERT", "INTO", *_]:
            return "INSERT" + sql[opening[0].end :]
        case ["DELETE", "FROM", _, "FROM", *_] if dialect in T_SQL:
            return "DELETE " + sql[opening[1].end :]
        # Splitting a script at semicolons leaves BEGIN on a block's first statement.
        case ["BEGIN", verb, *_] if verb in _VERBS:
            return _in_parseable_form(sql[opening[1].start :], dialect)
        case ["BEGIN", "TRY" | "TRAN" | "TRANSACTION", verb, *_] if verb in _VERBS:
            return _in_parseable_form(sql[opening[2].start :], dialect)
        case ["CREATE", *rest] if "VIEW" in rest:
            return _VIEW_ENDING.sub("", sql)
    return sql
