"""Traces the components that reach a database or file: sources, targets, lookups and commands."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TypeAlias
from xml.etree.ElementTree import Element

from lakegraph.model.errors import BadInput
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ColumnLineage, ReportedName
from lakegraph.sources.ssis.components import Component, external_names, is_error, setting
from lakegraph.sources.ssis.connections import file_at
from lakegraph.sources.ssis.statements import (
    QUOTED,
    Script,
    add_query,
    add_writes,
    read_script,
    result_of,
    table_named,
    target_ports,
)
from lakegraph.sources.xml_tree import parse_xml

# The table, file or query behind a component, or None if it is unknown.
_Target: TypeAlias = ReportedName | Script | None
_Locate: TypeAlias = Callable[[Component], _Target]

_CACHE_CONNECTION = "1"
_QUERYING_CACHE_TYPES = ("1", "2")
_PARAMETER = re.compile(rf"{QUOTED}|\?", re.DOTALL)
_ROW = "ssis_input_row"


def _by_mode(*properties: str) -> _Locate:
    """Build a locator that reads `properties[n]` when the component's access mode is `n`."""

    def locate(component: Component) -> _Target:
        mode = component.value("AccessMode").strip() or "0"
        by_mode = {str(at): each for at, each in enumerate(properties)}
        name = by_mode.get(mode) if len(properties) > 1 else properties[0]
        if not name:
            component.mark_incomplete("A component's access mode is not known.")
            return None
        text = component.variable_in(name) if name.endswith("Variable") else component.value(name)
        if name.startswith("FileName"):
            return _raw_file(component, text)
        read = read_script if name.startswith("SqlCommand") else table_named
        return read(component.task, component.element, component.database(), text)

    return locate


def _raw_file(component: Component, path: str) -> ReportedName | None:
    if not (file := file_at(path)):
        component.task.warn(component.element, "A raw file's path is only known at run time.")
    return file


def _read(locate: _Locate, component: Component) -> None:
    step, target = component.element, locate(component)
    rows = next((each for each in component.outputs if not is_error(each)), Element("output"))
    names = external_names(rows)
    columns = {
        port: names.get(column.get("externalMetadataColumnId")) or _plain_name(column, names)
        for column, port in component.output_ports()
    }
    ports = {port: name for port, name in columns.items() if name}
    _link_errors(component)
    if target is None:
        component.pipeline.read_unknown(step)
    elif isinstance(target, Script):
        add_query(component.task, step, target, list(names.values()), ports)
    else:
        component.pipeline.read(step, target, ports, needs_all=True)
        component.task.columns[target] = list(names.values())
    file_name = component.value("FileNameColumnName")
    unmapped = (column for column, port in component.output_ports() if not columns[port])
    if any(column.get("name") != file_name for column in unmapped):
        component.mark_incomplete("A source's column is mapped to nothing.")


def _plain_name(column: Element, external: Collection[object]) -> str | None:
    """Return a column's own name if there are no external columns, as a raw file may have none."""
    return None if external else column.get("name") or column.get("cachedName")


def _link_errors(component: Component) -> None:
    """Link a source's error output, which repeats its columns or has a flat file's whole line."""
    by_name = {column.get("name"): port for column, port in component.output_ports()}
    for output in filter(is_error, component.outputs):
        for column in output.iterfind("outputColumns/outputColumn"):
            if column.get("specialFlags", "0") == "0":
                name = column.get("name")
                for origin in [by_name[name]] if name in by_name else by_name.values():
                    component.pipeline.link(origin, Port(output, column))


def _write(locate: _Locate, component: Component) -> None:
    target = locate(component)
    names = {key: name for each in component.inputs for key, name in external_names(each).items()}
    columns = {}
    for column in component.input_columns:
        name = names.get(column.get("externalMetadataColumnId"))
        if name := name or setting(column, "CacheColumnName") or _plain_name(column, names):
            columns[name] = component.received(column)
        else:
            component.mark_incomplete("A destination's column is mapped to nothing.")
    if isinstance(target, Script):
        _write_through(component, target, list(names.values()), columns)
    elif target:
        component.pipeline.write(component.element, target, columns)
        component.task.columns[target] = list(names.values())


def _write_through(
    component: Component, script: Script, result: Sequence[str], columns: dict[str, Port]
) -> None:
    """Trace a destination that inserts into the table of a query, which may rename columns."""
    selection = result_of(component.task, script, result)
    if not selection or len(selection.tables) != 1:
        component.mark_incomplete("A destination's query does not name exactly one table.")
        return
    [(table, lineage)] = selection.tables.items()
    behind = {k.to[0].casefold(): k.column[0] for k in (lineage.links if lineage else ()) if k.to}
    known = {behind[k.casefold()]: port for k, port in columns.items() if k.casefold() in behind}
    component.pipeline.write(component.element, table, known)
    if len(known) < len(columns):
        component.mark_incomplete("Not all the columns of a destination's query are known.")


_ROWSET = ("OpenRowset", "OpenRowsetVariable")
_OLE_DB_SOURCE = _by_mode(*_ROWSET, "SqlCommand", "SqlCommandVariable")
_OLE_DB_DESTINATION = _by_mode(*_ROWSET, "SqlCommand", *_ROWSET)
_RAW_FILE = _by_mode("FileName", "FileNameVariable")

ADAPTERS: dict[str, Callable[[Component], None]] = {
    "oledbsource": partial(_read, _OLE_DB_SOURCE),
    "excelsource": partial(_read, _OLE_DB_SOURCE),
    "adonetsource": partial(_read, _by_mode("TableOrViewName", "", "SqlCommand")),
    "odbcsource": partial(_read, _by_mode("TableName", "SqlCommand")),
    "flatfilesource": partial(_read, Component.file),
    "rawsource": partial(_read, _RAW_FILE),
    "oledbdestination": partial(_write, _OLE_DB_DESTINATION),
    "exceldestination": partial(_write, _OLE_DB_DESTINATION),
    "adonetdestination": partial(_write, _by_mode("TableOrViewName")),
    "odbcdestination": partial(_write, _by_mode("TableName")),
    "sqlserverdestination": partial(_write, _by_mode("BulkInsertTableName")),
    "flatfiledestination": partial(_write, Component.file),
    "cachetransform": partial(_write, Component.file),
    "rawdestination": partial(_write, _RAW_FILE),
}


def lookup(component: Component) -> None:
    step, pipeline = (component.element, "reference"), component.pipeline
    pipeline.follow(step, component.element)
    ports = {}
    for column in component.input_columns:
        if key := setting(column, "JoinToReferenceColumn"):
            ports[Port(step, key)] = key
            pipeline.restrict(component.element, Port(step, key))
            pipeline.restrict(component.element, component.received(column))
    for column, port in [*component.output_ports(), *component.replaced_ports()]:
        if copied := setting(column, "CopyFromReferenceColumn"):
            ports[Port(step, copied)] = copied
            pipeline.link(Port(step, copied), port)
    if component.value("ConnectionType").strip() == _CACHE_CONNECTION:
        pipeline.read(step, component.file(), ports)
        return
    sql = component.value("SqlCommand")
    if component.value("CacheType").strip() in _QUERYING_CACHE_TYPES:
        sql = component.value("SqlCommandParam") or sql
        for parameter in filter(str.strip, component.value("ParameterMap").split(";")):
            column_sent = component.received(component.input_column(parameter))
            pipeline.restrict(component.element, column_sent)
    script = read_script(component.task, component.element, component.database(), sql)
    add_query(component.task, step, script, _reference_columns(component), ports)


def _reference_columns(component: Component) -> list[str]:
    with suppress(BadInput):
        metadata = parse_xml(component.value("ReferenceMetadataXml"))
        return [each.get("name", "") for each in metadata.iter("referenceColumn")]
    return []


def command(component: Component) -> None:
    """Trace an OLE DB Command. Each `?` is read as a column of a table that represents the row."""
    numbers, database = count(), component.database()

    def as_column(found: re.Match[str]) -> str:
        return f"(SELECT {_ROW}.p{next(numbers)} FROM {_ROW})" if found[0] == "?" else found[0]

    sql = _PARAMETER.sub(as_column, component.value("SqlCommand"))
    script = read_script(component.task, component.element, database, sql)
    effects = script.effects
    rows = {each for each in effects.inputs if each.name.endswith(_ROW)}
    add_writes(component.task, component.element, script._replace(effects=effects.without(rows)))
    for target in effects.outputs:
        component.pipeline.follow(component.element, (component.element, target))
    for origin, written, lineage in effects.transfers:
        if origin in rows and isinstance(written, ReportedName):
            _write_row(component, written, lineage)
    if not script.is_whole:
        # A procedure can set columns through its output parameters.
        component.pipeline.mark_opaque(component.element)


def _write_row(component: Component, target: ReportedName, lineage: ColumnLineage | None) -> None:
    step, pipeline = (component.element, target), component.pipeline
    ids = [key for each in component.inputs for key in external_names(each)]
    sent = {column.get("externalMetadataColumnId"): column for column in component.input_columns}
    parameters = {f"p{position}": sent.get(key) for position, key in enumerate(ids)}
    ports = target_ports(step, lineage)
    pipeline.write(step, target, ports)
    if not lineage or not lineage.is_complete:
        pipeline.mark_opaque(step)
    for link in lineage.links if lineage else ():
        origin = component.received(parameters.get(link.column[0].lower()))
        if link.to:
            pipeline.link(origin, ports[link.to[0]], is_indirect=link.is_indirect)
        else:
            pipeline.restrict(step, origin)
