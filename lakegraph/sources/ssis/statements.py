"""Holds one SSIS task while it is read, and turns its SQL and table names into pipeline steps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lakegraph.model.entities import Field
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.embedded_sql import Effects, Selection, effects_of, mentions_in
from lakegraph.sources.pipelines import Pipeline, Port, StepId
from lakegraph.sources.records import ColumnLineage, ColumnLink, Mentions, Query, ReportedName
from lakegraph.sources.ssis.connections import Connections, Warn
from lakegraph.sources.ssis.expressions import UNKNOWN, VariableScope

PROCEDURE = "What a stored procedure, or dynamic SQL, reads and writes is not known."
# Text in which `?` is no parameter.
QUOTED = r"""'[^']*+'?|--[^\n]*+|/\*.*?(?:\*/|$)|"[^"]*+"?|\[[^\]]*+\]?"""
_UNKNOWN_VALUE = re.compile(rf"{QUOTED}|(?<=[=<>])\s*+{UNKNOWN}(?![\w.{UNKNOWN}])", re.DOTALL)
_CALL = re.compile(r"\b(?:exec|execute|call)\b", re.IGNORECASE)
_NAME_PART = re.compile(r'(?:\[((?:[^\]]|\]\])*+)\]|"((?:[^"]|"")*+)"|`([^`]*+)`|([^.]*+))\.')


@dataclass
class Task:
    """One task: its variables and connections, and the pipeline that is built from it."""

    element: Element
    scope: VariableScope
    connections: Connections
    context: ReadContext
    warn: Warn
    pipeline: Pipeline = field(default_factory=Pipeline)
    # The columns that the designer last saw in each table and file.
    columns: dict[ReportedName, Sequence[str]] = field(default_factory=dict)
    query: Query | None = None
    untraced: list[Mentions] = field(default_factory=list)

    def property(self, name: str, saved: str) -> str:
        return self.scope.property(self.element, name, saved)


class Script(NamedTuple):
    """A task's SQL, with the database that it runs on and its analysed effects."""

    text: str
    database: Database
    effects: Effects
    # True if all of the SQL was understood.
    is_whole: bool


def table_named(task: Task, at: Element, database: Database, text: str) -> ReportedName | None:
    found = _NAME_PART.findall(f"{text.strip()}.")
    parts = [a.replace("]]", "]") or b.replace('""', '"') or c or d for a, b, c, d in found]
    table = None if UNKNOWN in text else database.table(*parts)
    if not table or _is_temporary(table):
        task.warn(at, "A table is temporary, has no name, or is only named at run time.")
        return None
    return table


def read_script(task: Task, at: Element, database: Database, sql: str) -> Script:
    # A piece that only a run knows is harmless where it can only be a value.
    text = _UNKNOWN_VALUE.sub(_as_value, sql)
    if UNKNOWN in text:
        task.warn(at, "The SQL is only known at run time.")
        task.untraced.append(mentions_in(text, database))
        return Script("", database, Effects(), False)
    effects = effects_of(text, database, task.context)
    if effects.problems:
        task.untraced.append(mentions_in(text, database))
    elif effects.untraced:
        namespace = database.naming.reported_namespace
        task.untraced.append(Mentions(namespace, frozenset(effects.untraced)))
    for problem in effects.problems:
        task.warn(at, PROCEDURE if _CALL.search(text) else problem)
    if temporary := set(filter(_is_temporary, effects.inputs)):
        task.warn(at, "What another task put in a temporary table is not followed.")
        effects = effects.without(temporary)
    compares_unknown = text.count("?") > sql.count("?")
    return Script(text, database, effects, not (effects.problems or temporary or compares_unknown))


def add_writes(task: Task, step: StepId, script: Script) -> None:
    """Add a script's writes to the task's pipeline, and also the tables that it only reads."""
    for table in script.effects.inputs:
        task.pipeline.read((step, "inputs"), table, {})
    for table in script.effects.outputs:
        task.pipeline.write((step, table), table, {})
        if not script.is_whole:
            task.pipeline.read_unknown((step, table))
    for position, (origin, target, lineage) in enumerate(script.effects.transfers):
        if isinstance(origin, ReportedName) and isinstance(target, ReportedName):
            ports = target_ports((step, position), lineage)
            selection = Selection({origin: lineage}, tuple(ports))
            task.pipeline.select((step, position), selection, {v: k for k, v in ports.items()})
            task.pipeline.write((step, position), target, ports)


def target_ports(step: StepId, lineage: ColumnLineage | None) -> dict[str, Port]:
    names = {link.to[0] for link in (lineage.links if lineage else ()) if link.to}
    return {name: Port(step, name) for name in names}


def add_query(
    task: Task, step: StepId, script: Script, result: Sequence[str], ports: Mapping[Port, str]
) -> None:
    """Add a query that feeds `ports`. `result` is the columns that the designer saw it return."""
    add_writes(task, (step, "script"), script)
    selection = result_of(task, script, result)
    if not selection or not script.is_whole:
        task.pipeline.read_unknown(step)
    if not selection:
        for each in script.effects.selections:
            task.pipeline.select(step, Selection(dict.fromkeys(each.tables), None), {})
        return
    taken, text = {name.casefold() for name in ports.values()}, script.text.casefold()
    words = set(re.findall(r"\w+", text))

    def is_used(link: ColumnLink) -> bool:
        # A column that only a `*` brings, and that nothing takes, can be dropped without harm.
        is_named = words.issuperset(re.findall(r"\w+", link.column[0].casefold()))
        return is_named or not link.to or link.to[0].casefold() in taken

    tables = {
        table: lineage and lineage._replace(links=frozenset(filter(is_used, lineage.links)))
        for table, lineage in selection.tables.items()
    }
    task.pipeline.select(step, selection._replace(tables=tables), ports)


def result_of(task: Task, script: Script, result: Sequence[str]) -> Selection | None:
    """Return a script's result. A `*` over one table is the designer's columns, if they fit."""
    if len(script.effects.selections) != 1:
        return next((s for s in script.effects.selections if _returns(s, result)), None)
    [selection] = script.effects.selections
    if selection.columns is not None or len(selection.tables) != 1:
        return selection
    [(table, lineage)] = selection.tables.items()
    computed = {name.casefold() for name in target_ports(None, lineage)}
    fields = [Field(name, None) for name in result if name.casefold() not in computed]
    again = effects_of(script.text, script.database, task.context, {table: fields}.get)
    return next((each for each in again.selections if _returns(each, result)), selection)


def _returns(selection: Selection, result: Sequence[str]) -> bool:
    names = selection.columns or ("",)
    return sorted(map(str.casefold, names)) == sorted(map(str.casefold, result))


def _as_value(found: re.Match[str]) -> str:
    if found[0].startswith(("'", "--", "/*")):
        return found[0].replace(UNKNOWN, "0")
    return found[0] if found[0].startswith(('"', "[")) else " ?"


def _is_temporary(table: ReportedName) -> bool:
    return table.name.rpartition(".")[2].lstrip('"').startswith("#")
