"""Models a data flow's components, and finds where each input column was last set."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from lakegraph.sources.databases import Database
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.elements import expressions_of
from lakegraph.sources.ssis.expressions import reference
from lakegraph.sources.ssis.task import Task

_INPUT_COLUMNS = "inputColumns/inputColumn"
_OUTPUT_COLUMNS = "outputColumns/outputColumn"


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
            replaced = {
                column.get("lineageId"): Port(component, column)
                for column in component.iterfind(f"inputs/input/{_INPUT_COLUMNS}")
                if is_replaced(column)
            }
            for output in component.iterfind("outputs/output"):
                added = {
                    column.get("lineageId"): Port(output, column)
                    for column in output.iterfind(_OUTPUT_COLUMNS)
                }
                self._set[output] = added if is_error(output) else replaced | added

    def sender(self, input_id: str | None) -> Element | None:
        return self._senders.get(input_id) if input_id else None

    def port(self, input_id: str, lineage_id: str | None) -> Port | None:
        """Find the port that last set a column of an input.

        The search goes up through synchronous outputs, which pass on all that their component
        receives.
        """
        output, passed = self.sender(input_id), set()
        while output is not None and output not in passed:
            if port := self._set[output].get(lineage_id):
                return port
            passed.add(output)
            output = self.sender(output.get("synchronousInputId"))
        return None


class Component:
    """One component of a data flow, with its inputs, outputs and connection."""

    def __init__(self, element: Element, wiring: DataFlowPaths, task: Task) -> None:
        self.element, self.task, self.pipeline = element, task, task.pipeline
        self.inputs = element.findall("inputs/input")
        self.outputs = element.findall("outputs/output")
        self._received = {
            column: wiring.port(id_of(each), column.get("lineageId"))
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
        self.give_up("A component refers to a column that it is not sent.")
        return Port(self.element, None)

    def give_up(self, cause: str) -> None:
        self.pipeline.obscure(self.element)
        self.task.warn(self.element, cause)

    def value(self, name: str) -> str:
        """Return a property's value, which an expression on the task may override."""
        path = f"[{self.element.get('name')}].[{name}]"
        return self.task.property(path, setting(self.element, name))

    def has_expression(self, name: str) -> bool:
        """Check whether an expression sets the property on the component, an output or a column."""
        start, end = f"[{self.element.get('name')}].".casefold(), f".[{name}]".casefold()
        return any(
            k.startswith(start) and k.endswith(end) for k in expressions_of(self.task.element)
        )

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
