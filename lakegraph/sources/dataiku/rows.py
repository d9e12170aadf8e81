"""Tracks columns through the steps that visual recipes share, and those of a prepare recipe."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lakegraph.sources import coerce
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.pipelines import Pipeline, Port
from lakegraph.sources.records import ReportedName

_FORMULA_WORD = re.compile(
    r"""\b(?:str|num)?val\(\s*(?P<quote>["'])(?P<quoted>[^"'\\]*)(?P=quote)"""
    r"""|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|\.\w+|(?P<bare>\w++)(?!\s*\()|\w+"""
)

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


class Untraceable(Exception):
    """The recipe's payload does not say where columns go in any way that is understood here."""


class Rows:
    """The rows at one step of a visual recipe, with a pipeline port for each column."""

    def __init__(self, pipeline: Pipeline, *before: "Rows") -> None:
        self.pipeline = pipeline
        self.ports: dict[str, Port] = {}
        for rows in before:
            pipeline.follow(rows, self)

    @classmethod
    def of(cls, pipeline: Pipeline, node: Node) -> "Rows":
        if not node.columns or not isinstance(node.name, ReportedName):
            raise Untraceable
        rows = cls(pipeline)
        rows.ports = {column.name: Port(rows, column.name) for column in node.columns}
        pipeline.read(rows, node.name, {port: name for name, port in rows.ports.items()})
        return rows

    def port(self, name: object) -> Port:
        """Return a column's port. A missing column marks the lineage as incomplete."""
        if isinstance(name, str):
            if name in self.ports:
                return self.ports[name]
            # Some engines change the case of the columns that they write.
            alike = [port for each, port in self.ports.items() if each.lower() == name.lower()]
            if len(alike) == 1:
                return alike[0]
        self.mark_opaque()
        return Port(self, object())

    def derive(self, name: object, *origins: Port) -> None:
        if not isinstance(name, str):
            raise Untraceable
        self.ports[name] = port = Port(self, object())
        for origin in origins:
            self.pipeline.link(origin, port)

    def rename(self, names: Iterable[tuple[object, object]]) -> None:
        """Rename several columns at once, ignoring any name that is not there."""
        renamed = {old: new for old, new in names if isinstance(old, str) and old in self.ports}
        ports = {new: self.ports.pop(old) for old, new in renamed.items() if isinstance(new, str)}
        self.ports |= ports

    def restrict(self, names: Iterable[object]) -> None:
        for name in names:
            self.pipeline.restrict(self, self.port(name))

    def mark_opaque(self) -> None:
        self.pipeline.mark_opaque(self)

    def filter(self, given: object) -> None:
        settings = coerce.mapping(given)
        if settings.get("distinct"):
            self.restrict(self.ports)
        waiting = [settings] if settings.get("enabled") else []
        while waiting:
            form = coerce.mapping((filter_ := waiting.pop()).get("uiData"))
            if form.get("mode") not in ("&&", "||"):
                is_sql = form.get("mode") == "SQL"
                self.restrict(self.in_formula(None if is_sql else filter_.get("expression")))
                continue
            for condition in coerce.mappings(form.get("conditions")):
                if group := coerce.mapping(condition.get("subCondition")):
                    waiting.append(group)
                    continue
                self.restrict([condition.get("input")])
                # DSS's form keeps `col` after the operator is changed to one that takes a value.
                if re.search(r"\[column\]|same|different", str(condition.get("operator"))):
                    self.restrict([condition.get("col")])

    def compute(self, given: object) -> None:
        for column in coerce.mappings(given):
            formula = None if column.get("mode") == "SQL" else column.get("expr")
            self.derive(column.get("name"), *map(self.port, self.in_formula(formula)))

    def prepare(self, payload: dict[str, Any]) -> None:
        self.filter(payload.get("preFilter"))
        self.compute(payload.get("computedColumns"))

    def finish(self, payload: dict[str, Any]) -> None:
        self.filter(payload.get("postFilter"))
        self.rename(coerce.mapping(payload.get("outputColumnNameOverrides")).items())

    def in_formula(self, formula: object) -> list[str]:
        """Return the columns that a formula names. It can compute more, so the step is opaque."""
        self.mark_opaque()
        words = _FORMULA_WORD.finditer(coerce.text(formula) or "")
        return [name for word in words if (name := word["quoted"] or word["bare"]) in self.ports]

    def write(self, node: Node) -> None:
        """Write the rows to a dataset, whose schema decides which columns are kept."""
        if not isinstance(node.name, ReportedName):
            raise Untraceable
        names = [column.name for column in node.columns] or list(self.ports)
        self.pipeline.write(self, node.name, {name: self.port(name) for name in names})


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def column_names(value: object) -> Iterator[object]:
    """Yield column names from a list of either names or objects that have a `column`."""
    return (each.get("column") if isinstance(each, dict) else each for each in items(value))


def prepare(rows: Rows, payload: dict[str, Any]) -> None:
    """Trace a prepare recipe. An unknown step could change any column, so it is untraceable."""
    if "steps" not in payload:
        raise Untraceable
    for step in _steps(payload):
        _apply(rows, str(step.get("type")), coerce.mapping(step.get("params")))


def _steps(payload: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting = coerce.mappings(payload["steps"])[::-1]
    while waiting:
        step = waiting.pop()
        if step.get("disabled"):
            continue
        if step.get("metaType") == "GROUP":
            waiting += coerce.mappings(step.get("steps"))[::-1]
        else:
            yield step


def _apply(rows: Rows, type_: str, params: dict[str, Any]) -> None:
    filters_rows = params.get("action") in _ROW_ACTIONS
    if type_ == "ColumnRenamer":
        for renaming in coerce.mappings(params.get("renamings")):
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
