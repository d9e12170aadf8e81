"""Traces the source and destination components of an SSIS data flow."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeAlias
from xml.etree.ElementTree import Element

from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.components import Component, external_names, is_error, setting
from lakegraph.sources.ssis.connection_strings import file_at
from lakegraph.sources.ssis.statements import Script, add_query, read_script, result_of, table_named

# The table, file or query behind a component, or None if it is unknown.
_Place: TypeAlias = ReportedName | Script | None
_Locate: TypeAlias = Callable[[Component], _Place]


def _by_mode(*properties: str) -> _Locate:
    """Build a locator that reads `properties[n]` when the component's access mode is `n`."""

    def locate(component: Component) -> _Place:
        mode = component.value("AccessMode").strip() or "0"
        by_mode = {str(at): each for at, each in enumerate(properties)}
        name = by_mode.get(mode) if len(properties) > 1 else properties[0]
        if not name:
            component.give_up("A component's access mode is not known.")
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
    step, place = component.element, locate(component)
    rows = next((each for each in component.outputs if not is_error(each)), Element("output"))
    names = external_names(rows)
    columns = {
        port: names.get(column.get("externalMetadataColumnId")) or _own_name(column, names)
        for column, port in component.output_ports()
    }
    ports = {port: name for port, name in columns.items() if name}
    _link_errors(component)
    if place is None:
        component.pipeline.read_unknown(step)
    elif isinstance(place, Script):
        add_query(component.task, step, place, list(names.values()), ports)
    else:
        component.pipeline.read(step, place, ports, needs_all=True)
        component.task.columns[place] = list(names.values())
    file_name = component.value("FileNameColumnName")
    if any(
        not columns[port] and c.get("name") != file_name for c, port in component.output_ports()
    ):
        component.give_up("A source's column is mapped to nothing.")


def _own_name(column: Element, external: Collection[object]) -> str | None:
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
    place = locate(component)
    names = {key: name for each in component.inputs for key, name in external_names(each).items()}
    columns = {}
    for column in component.input_columns:
        name = names.get(column.get("externalMetadataColumnId"))
        if name := name or setting(column, "CacheColumnName") or _own_name(column, names):
            columns[name] = component.received(column)
        else:
            component.give_up("A destination's column is mapped to nothing.")
    if isinstance(place, Script):
        _write_through(component, place, list(names.values()), columns)
    elif place:
        component.pipeline.write(component.element, place, columns)
        component.task.columns[place] = list(names.values())


def _write_through(
    component: Component, script: Script, result: Sequence[str], columns: dict[str, Port]
) -> None:
    """Trace a destination that inserts into the table of a query, which may rename columns."""
    selection = result_of(component.task, script, result)
    if not selection or len(selection.tables) != 1:
        component.give_up("A destination's query does not name exactly one table.")
        return
    [(table, lineage)] = selection.tables.items()
    behind = {k.to[0].casefold(): k.column[0] for k in (lineage.links if lineage else ()) if k.to}
    known = {behind[k.casefold()]: port for k, port in columns.items() if k.casefold() in behind}
    component.pipeline.write(component.element, table, known)
    if len(known) < len(columns):
        component.give_up("Not all the columns of a destination's query are known.")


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
