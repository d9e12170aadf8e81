"""Models a data flow's components: their kinds, and where each input column was last set."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from lakegraph.sources.databases import Database
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.expressions import reference
from lakegraph.sources.ssis.project import expressions_of
from lakegraph.sources.ssis.statements import Task

_INPUT_COLUMNS = "inputColumns/inputColumn"
_OUTPUT_COLUMNS = "outputColumns/outputColumn"

# Each kind's other names, and its GUIDs in the 2008 and 2012 releases, by their first group.
_ALIASES = {
    "oledbsource": "bcefe59b 165a526d",
    "oledbdestination": "5a0b62e8 4ada7eaa",
    "oledbcommand": "8e61c8f6 93ffec66",
    "excelsource": "a4b1e1c8 8c084929",
    "exceldestination": "c9269e28 1f5d5712",
    "flatfilesource": "5acd952a d23fd76b",
    "flatfiledestination": "d658c424 8da75fed",
    "rawsource": "51dc0b24 480c7d5a",
    "rawdestination": "485e7329 04762bb6",
    "sqlserverdestination": "e4b61516 f452eaf3",
    "recordsetdestination": "167af7e9 c457fd7e datareaderdestinationadapter",
    "adonetsource": "datareadersourceadapter",
    "odbcsource": "a77f5655 ssisodbcsrc",
    "odbcdestination": "074b8736 ssisodbcdst",
    "aggregate": "9abe8df3 5b201335",
    "conditionalsplit": "3ae878c6 7f88f654",
    "dataconversion": "bd06a22e 62b1106c dataconvert",
    "derivedcolumn": "2932025b 49928e82",
    "lookup": "27648839 671046b0",
    "multicast": "1aca4459 ec139fbc",
    "rowcount": "150e6007 e2697d8c",
    "unionall": "4d9f9b7c b594e9a8",
    "copycolumn": "copymap",
    "audit": "lineage",
    "cachetransform": "cache",
    "percentagesampling": "pctsampling",
    "balanceddatadistributor": "bdd",
}
_KINDS = {alias: kind for kind, aliases in _ALIASES.items() for alias in aliases.split()}
_NAME = re.compile(r"(?:microsoft|attunity|dtsadapter|dtstransform)\.(?:[\w.]*\.)?([a-z]\w*)[.\d]*")


def id_of(element: Element) -> str:
    return element.get("refId") or element.get("id", "")


def setting(element: Element, name: str) -> str:
    """Return a property's value, ignoring the case of its name, which differs between releases."""
    for each in element.iterfind("properties/property"):
        if each.get("name", "").casefold() == name.casefold():
            return each.text or ""
    return ""


def is_error(output: Element) -> bool:
    return output.get("isErrorOut", "").lower() == "true"


def is_replaced(column: Element) -> bool:
    return column.get("usageType", "").lower() == "readwrite"


class DataFlowPaths:
    """The paths between a data flow's components.

    Components and outputs are the pipeline's steps. A column keeps its lineage id until it is
    copied.
    """

    def __init__(self, pipeline: Element) -> None:
        self.components = pipeline.findall("components/component")
        outputs = {id_of(o): o for c in self.components for o in c.iterfind("outputs/output")}
        self._senders = {
            path.get("endId"): outputs.get(path.get("startId", ""))
            for path in pipeline.iterfind("paths/path")
        }
        # For each output, the ports of the columns that it adds or replaces, by lineage id.
        self._set: dict[Element, dict[str | None, Port]] = {}
        for component in self.components:
            inputs = filter(is_replaced, component.iterfind(f"inputs/input/{_INPUT_COLUMNS}"))
            replaced = {column.get("lineageId"): Port(component, column) for column in inputs}
            for output in component.iterfind("outputs/output"):
                columns = output.iterfind(_OUTPUT_COLUMNS)
                added = {column.get("lineageId"): Port(output, column) for column in columns}
                self._set[output] = added if is_error(output) else replaced | added

    def sender(self, input_id: str | None) -> Element | None:
        return self._senders.get(input_id) if input_id else None

    def port(self, input_id: str, lineage_id: str | None) -> Port | None:
        """Find the port that last set an input's column, going up through synchronous outputs."""
        output, passed = self.sender(input_id), set()
        while output is not None and output not in passed:
            if port := self._set[output].get(lineage_id):
                return port
            passed.add(output)
            output = self.sender(output.get("synchronousInputId"))
        return None


class Component:
    """One component of a data flow, with its inputs, outputs and connection."""

    def __init__(self, element: Element, paths: DataFlowPaths, task: Task) -> None:
        self.element, self.task, self.pipeline = element, task, task.pipeline
        self.inputs = element.findall("inputs/input")
        self.outputs = element.findall("outputs/output")
        self._received = {
            column: paths.port(id_of(each), column.get("lineageId"))
            for each in self.inputs
            for column in each.iterfind(_INPUT_COLUMNS)
        }
        self.input_columns = list(self._received)
        # Properties name an input column by its lineage id or, in a Merge Join, by its own.
        self._by_id = {key: c for c in self._received for key in (c.get("lineageId"), id_of(c))}

    def output_ports(self) -> Iterator[tuple[Element, Port]]:
        for output in self.outputs:
            if not is_error(output):
                yield from ((each, Port(output, each)) for each in output.iterfind(_OUTPUT_COLUMNS))

    def replaced_ports(self) -> Iterator[tuple[Element, Port]]:
        return ((each, Port(self.element, each)) for each in self._received if is_replaced(each))

    def input_column(self, identifier: str) -> Element | None:
        return self._by_id.get(reference(identifier))

    def received(self, column: Element | None) -> Port:
        if port := self._received.get(column) if column is not None else None:
            return port
        self.mark_incomplete("A component refers to a column that it is not sent.")
        return Port(self.element, None)

    def mark_incomplete(self, cause: str) -> None:
        self.pipeline.mark_opaque(self.element)
        self.task.warn(self.element, cause)

    def value(self, name: str) -> str:
        """Return a property's value, which an expression on the task may override."""
        path = f"[{self.element.get('name')}].[{name}]"
        return self.task.property(path, setting(self.element, name))

    def has_expression(self, name: str) -> bool:
        """Check whether an expression sets the property on the component, an output or a column."""
        start, end = f"[{self.element.get('name')}].".casefold(), f".[{name}]".casefold()
        keys = expressions_of(self.task.element)
        return any(key.startswith(start) and key.endswith(end) for key in keys)

    def variable_in(self, name: str) -> str:
        return self.task.scope.variable(self.value(name).strip())

    def database(self) -> Database:
        return self.task.connections.database(*self._connection())

    def file(self) -> ReportedName:
        return self.task.connections.file(*self._connection())

    def _connection(self) -> list[str]:
        return [
            each.get(name, "")
            for each in self.element.iterfind("connections/connection")
            for name in ("connectionManagerID", "connectionManagerRefId")
        ]


def external_names(end: Element) -> dict[str | None, str]:
    """Return the columns of the table, file or query behind an input or output, by id."""
    columns = end.iterfind("externalMetadataColumns/externalMetadataColumn")
    return {id_of(each): each.get("name", "") for each in columns}


def kind_of(component: Element) -> str:
    """Return a component's kind in lower case without spaces, or "" if it is not Microsoft's."""
    hosted = component.findtext("properties/property[@name='UserComponentTypeName']")
    name = (hosted or component.get("componentClassID", ""))[:300].partition(",")[0].strip().lower()
    if not name.startswith("{"):
        found = _NAME.fullmatch(name)
        return _KINDS.get(found[1], found[1]) if found else ""
    # Every release has new GUIDs, but the designer also writes "Merge Join;Microsoft Corporation".
    title, _, maker = component.get("contactInfo", "").lower().replace(" ", "").partition(";")
    return _KINDS.get(name[1:9]) or (title if maker.startswith("microsoft") else "")
