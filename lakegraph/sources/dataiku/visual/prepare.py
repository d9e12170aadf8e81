"""Traces the prepare recipe.

An unknown step could change any column, so one such step makes the whole recipe's columns unknown.
"""

from collections.abc import Iterator
from typing import Any

from lakegraph.sources import loose
from lakegraph.sources.dataiku.visual.rows import Rows, Untraceable, items

# Each of these steps changes a column using that column alone. The value names the parameter that
# sends the result to another column.
_CELL_STEPS = {
    "FindReplace": "output",
    "DateParser": "outCol",
    "StringTransformer": "",
    "FillEmptyWithValue": "",
    "RoundProcessor": "",
    "MinMaxProcessor": "",
}
_FILTER_STEPS = ("FilterOnValue", "FilterOnBadType", "FilterOnNumericalRange", "FilterOnDate")
_ROW_ACTIONS = ("KEEP_ROW", "REMOVE_ROW")


def prepare(rows: Rows, payload: dict[str, Any]) -> None:
    if "steps" not in payload:
        raise Untraceable
    for step in _steps(payload):
        _apply(rows, str(step.get("type")), loose.mapping(step.get("params")))


def _steps(payload: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting = loose.mappings(payload["steps"])[::-1]
    while waiting:
        step = waiting.pop()
        if step.get("disabled"):
            continue
        if step.get("metaType") == "GROUP":
            waiting += loose.mappings(step.get("steps"))[::-1]
        else:
            yield step


def _apply(rows: Rows, type_: str, params: dict[str, Any]) -> None:
    filters_rows = params.get("action") in _ROW_ACTIONS
    if type_ == "ColumnRenamer":
        for renaming in loose.mappings(params.get("renamings")):
            rows.rename([(renaming.get("from"), renaming.get("to"))])
    elif type_ == "ColumnsSelector":
        chosen, keeps = _columns(rows, params), bool(params.get("keep"))
        rows.ports = {name: p for name, p in rows.ports.items() if (name in chosen) == keeps}
    elif type_ == "ColumnCopier":
        rows.derive(params.get("outputColumn"), rows.port(params.get("inputColumn")))
    elif type_ == "CreateColumnWithGREL":
        origins = rows.in_formula(params.get("expression"))
        rows.derive(params.get("column"), *map(rows.port, origins))
    elif type_ in _CELL_STEPS:
        columns, output = _columns(rows, params), params.get(_CELL_STEPS[type_])
        if output and len(columns) != 1:
            raise Untraceable
        for name in columns:
            rows.derive(output or name, rows.port(name))
    elif type_ == "RemoveRowsOnEmpty" or (type_ in _FILTER_STEPS and filters_rows):
        rows.restrict(_columns(rows, params))
    elif type_ == "FilterOnCustomFormula" and filters_rows:
        rows.restrict(rows.in_formula(params.get("expression")))
    elif type_ != "ColumnReorder":
        raise Untraceable


def _columns(rows: Rows, params: dict[str, Any]) -> list[Any]:
    named = items(params.get("columns"))
    match params.get("appliesTo", "COLUMNS"):
        case "ALL":
            return list(rows.ports)
        case "SINGLE_COLUMN" if named:
            return named[:1]
        case "COLUMNS" if named:
            return named
    raise Untraceable
