"""Tracks the columns of rows passing through a visual recipe, with the steps most recipes share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lakegraph.sources import loose
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.pipelines import Pipeline, Port
from lakegraph.sources.records import ReportedName

_FORMULA_WORD = re.compile(
    r"""\b(?:str|num)?val\(\s*(?P<quote>["'])(?P<quoted>[^"'\\]*)(?P=quote)"""
    r"""|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|\.\w+|(?P<bare>\w++)(?!\s*\()|\w+"""
)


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
        self.obscure()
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

    def obscure(self) -> None:
        self.pipeline.obscure(self)

    def filter(self, given: object) -> None:
        settings = loose.mapping(given)
        if settings.get("distinct"):
            self.restrict(self.ports)
        waiting = [settings] if settings.get("enabled") else []
        while waiting:
            form = loose.mapping((filter_ := waiting.pop()).get("uiData"))
            if form.get("mode") not in ("&&", "||"):
                is_sql = form.get("mode") == "SQL"
                self.restrict(self.in_formula(None if is_sql else filter_.get("expression")))
                continue
            for condition in loose.mappings(form.get("conditions")):
                if group := loose.mapping(condition.get("subCondition")):
                    waiting.append(group)
                    continue
                self.restrict([condition.get("input")])
                # DSS's form keeps `col` after the operator is changed to one that takes a value.
                if re.search(r"\[column\]|same|different", str(condition.get("operator"))):
                    self.restrict([condition.get("col")])

    def compute(self, given: object) -> None:
        for column in loose.mappings(given):
            formula = None if column.get("mode") == "SQL" else column.get("expr")
            self.derive(column.get("name"), *map(self.port, self.in_formula(formula)))

    def prepare(self, payload: dict[str, Any]) -> None:
        self.filter(payload.get("preFilter"))
        self.compute(payload.get("computedColumns"))

    def finish(self, payload: dict[str, Any]) -> None:
        self.filter(payload.get("postFilter"))
        self.rename(loose.mapping(payload.get("outputColumnNameOverrides")).items())

    def in_formula(self, formula: object) -> list[str]:
        """Return the columns that a formula names directly, and mark the lineage as incomplete.

        A formula can also compute a column's name, so it may use more.
        """
        self.obscure()
        words = _FORMULA_WORD.finditer(loose.text(formula) or "")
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
