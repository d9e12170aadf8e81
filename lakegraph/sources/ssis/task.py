"""The state of one SSIS task while it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from lakegraph.sources.contract import ReadContext
from lakegraph.sources.pipelines import Pipeline
from lakegraph.sources.records import Mentions, Query, ReportedName
from lakegraph.sources.ssis.connections import Connections, Warn
from lakegraph.sources.ssis.variables import VariableScope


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
