"""Traces the tables and files that a pipeline reads and writes, and the SQL around them."""

import operator
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import quoted, split_name
from lakegraph.sources.embedded_sql import Effects, Selection, effects_of, mentions_in
from lakegraph.sources.informatica.settings import Connection
from lakegraph.sources.informatica.syntax import UNBOUND, with_plain_joins
from lakegraph.sources.informatica.tracing import StepPath, Trace
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import Mentions, Query, ReportedName

_LEADING_WORD = re.compile(r"\A\s*(?:where|and)\b", re.IGNORECASE)
_BRACKETED = re.compile(r"\[([^][]++)\]")
_TARGET_PORT = re.compile(r":TU\.[\w$#]+", re.IGNORECASE)


class Relation(NamedTuple):
    """A table or a file. Its name is None where that is not known."""

    connection: Connection
    name: ReportedName | None
    # The parts of the name as SQL would write it. A file has none.
    parts: tuple[str, ...] = ()
    # Every column that its definition lists.
    columns: Sequence[str] = ()


def table(connection: Connection, *parts: str) -> Relation:
    given = tuple(dropwhile(operator.not_, parts))
    return Relation(connection, connection.database.table(*given), given)


def parts_of(name: str) -> tuple[str, ...]:
    """Split a name that was typed in SQL syntax into its parts."""
    try:
        return split_name(_BRACKETED.sub(r'"\1"', name))
    except BadInput:
        return tuple(name.split("."))


def read(
    trace: Trace, step: StepPath, relation: Relation, ports: Mapping[Port, str], *, needs_all: bool
) -> None:
    if relation.name:
        trace.use(relation.connection)
        trace.pipeline.read(step, relation.name, ports, needs_all=needs_all)
    else:
        trace.mark_unknown(step, "reads a table or file whose name is not known")


def write(trace: Trace, step: StepPath, relation: Relation, columns: Mapping[str, Port]) -> None:
    if relation.name:
        trace.use(relation.connection)
        trace.pipeline.write(step, relation.name, columns)
    else:
        trace.warn(step, "writes a table or file whose name is not known")


def read_where(
    trace: Trace, step: StepPath, relations: Sequence[Relation], join: str, condition: str
) -> None:
    """Trace a join and a filter, which are pieces of the query that Informatica generates."""
    if not (join.strip() or condition.strip()):
        return
    if not relations or not all(each.parts for each in relations):
        trace.mark_incomplete(step, "has a filter that cannot be read")
        return
    conditions = (_LEADING_WORD.sub("", each) for each in (join, condition) if each.strip())
    tables = ", ".join(dict.fromkeys(map(_as_sql, relations)))
    sql = f"SELECT 1 FROM {tables} WHERE " + "\nAND ".join(conditions)
    if selection := _selection(trace, step, relations[0].connection, sql, relations):
        trace.pipeline.select(step, selection, {})


def read_query(
    trace: Trace,
    step: StepPath,
    connection: Connection,
    sql: str,
    ports: Mapping[Port, str],
    by_position: bool,
    known: Sequence[Relation] = (),
) -> None:
    if not (selection := _selection(trace, step, connection, sql, known)):
        return
    if by_position and len(selection.columns or ()) == len(ports):
        selection = _with_distinct_columns(trace, connection, selection, known)
        ports = dict(zip(ports, selection.columns or (), strict=True))
    elif by_position:
        trace.mark_incomplete(step, "has a query whose columns cannot be matched with its ports")
        ports = {}
    counts = Counter(name.casefold() for name in selection.columns or ())
    matched = {port: name for port, name in ports.items() if counts[name.casefold()] == 1}
    if len(matched) < len(ports):
        trace.mark_incomplete(step, "has a query whose columns cannot be matched with its ports")
    trace.pipeline.select(step, selection, matched)


def trace_pre_post_sql(trace: Trace, step: StepPath, connection: Connection, *scripts: str) -> None:
    """Trace pre-SQL, post-SQL, and the override of a target's UPDATE."""
    for script in filter(str.strip, scripts):
        sql = _TARGET_PORT.sub("NULL", script.replace("\\;", ";"))
        effects, is_whole = _effects(trace, connection, sql, ())
        trace.effects.append(effects)
        trace.is_opaque |= not is_whole
        for problem in effects.problems:
            trace.warn(step, f"runs SQL that cannot be read: {problem.rstrip('.')}")


def _selection(
    trace: Trace, step: StepPath, connection: Connection, sql: str, known: Sequence[Relation]
) -> Selection | None:
    effects, is_whole = _effects(trace, connection, sql, known)
    if len(effects.selections) != 1:
        cause = next(iter(effects.problems), "It is not one SELECT").rstrip(".")
        trace.mark_unknown(step, f"has SQL that cannot be read: {cause}")
        return None
    if not is_whole:
        trace.pipeline.read_unknown(step)
    return effects.selections[0]


def _effects(
    trace: Trace, connection: Connection, sql: str, known: Sequence[Relation]
) -> tuple[Effects, bool]:
    """Analyse SQL. Returns its effects, and whether all of it is known and understood."""
    text, missing = trace.parameters.in_sql(sql)
    text = with_plain_joins(text)
    effects = _parsed(trace, connection, text, known)
    trace.warn_unbound(missing)
    if missing or effects.problems:
        trace.untraced.append(mentions_in(text, connection.database, UNBOUND))
    elif effects.untraced:
        namespace = connection.database.naming.reported_namespace
        trace.untraced.append(Mentions(namespace, frozenset(effects.untraced)))
    trace.queries.append(Query(text.strip().rstrip(";"), connection.database.naming.dialect))
    if any("@" in name.name for name in effects.inputs | effects.outputs):
        cause = "A table over a database link is named with its link, as this connection sees it."
        trace.warn((), cause)
    return effects, not (missing or effects.problems)


def _parsed(trace: Trace, connection: Connection, sql: str, known: Sequence[Relation]) -> Effects:
    fields = {_folded(r.name): [Field(each, None) for each in r.columns] for r in known if r.name}
    database = trace.use(connection).database
    return effects_of(sql, database, trace.context, lambda name: fields.get(_folded(name)))


def _folded(name: ReportedName) -> ReportedName:
    return name._replace(name=name.name.casefold())


def _with_distinct_columns(
    trace: Trace, connection: Connection, selection: Selection, known: Sequence[Relation]
) -> Selection:
    """Rename a query's columns if any repeat, as they may where ports match by position."""
    columns = selection.columns or ()
    if len({name.casefold() for name in columns}) == len(columns):
        return selection
    names = ", ".join(f"c{position}" for position in range(len(columns)))
    sql = f"WITH positions ({names}) AS ({trace.queries[-1].text}) SELECT {names} FROM positions"
    return next(iter(_parsed(trace, connection, sql, known).selections), selection)


def _as_sql(relation: Relation) -> str:
    has_backticks = relation.connection.database.naming.platform in ("mysql", "bigquery")
    quote = "`{}`".format if has_backticks else quoted
    return ".".join(quote(p) if p and not p.isidentifier() else p for p in relation.parts)
