"""The state of one job while it is traced: its pipeline, its other SQL, and its warnings."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from lakegraph.model.errors import BadInput
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.embedded_sql import Effects
from lakegraph.sources.informatica.connections import Connection
from lakegraph.sources.informatica.expressions import CONSTANTS, Kind, references
from lakegraph.sources.informatica.parameters import Parameters
from lakegraph.sources.pipelines import Pipeline, Port
from lakegraph.sources.records import Mentions, Query

# The names of the mapplets that a transformation is in, then its own name.
StepPath: TypeAlias = tuple[str, ...]
# The port through which an unconnected lookup returns its value.
RETURNED = ("returned",)
# Mapplets that hold each other would otherwise multiply without end.
MAX_STEPS = 10_000
MAX_MAPPLET_DEPTH = 10


class Trace:
    """Collects the lineage and warnings of one job."""

    def __init__(self, context: ReadContext, parameters: Parameters) -> None:
        self.context = context
        self.parameters = parameters
        self.pipeline = Pipeline()
        # The effects of the SQL that runs before and after the pipeline.
        self.effects: list[Effects] = []
        self.queries: list[Query] = []
        self.untraced: list[Mentions] = []
        self.notes: dict[str, None] = {}
        self.unresolved_connections: set[str] = set()
        # True if the job runs something that could use any column of any table.
        self.is_doubtful = False
        self._steps = 0

    def enter(self, mapplets: StepPath, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or len(mapplets) > MAX_MAPPLET_DEPTH:
            raise BadInput("The mapping has too many transformations, or its mapplets form a loop.")

    def use(self, connection: Connection) -> Connection:
        if not connection.is_resolved:
            self.unresolved_connections.add(connection.name)
        return connection

    def warn(self, sentence: str) -> None:
        self.notes[sentence] = None

    def note(self, step: StepPath, what: str) -> None:
        self.warn(f"{'.'.join(step)[:200]} {what}.")

    def doubt(self, step: StepPath, what: str) -> None:
        """Warn about a step, and mark the column lineage through it as incomplete."""
        self.note(step, what)
        self.pipeline.obscure(step)

    def lose(self, step: StepPath, what: str) -> None:
        """Do as `doubt` does, and also record that the step may read unknown tables."""
        self.doubt(step, what)
        self.pipeline.read_unknown(step)

    def miss(self, parameters: Iterable[str]) -> None:
        for name in parameters:
            self.warn(f"The parameter {name[:200]} has no value: give one in parameters.")

    def name(self, text: str) -> str | None:
        """Substitute the parameters in a name. Returns None if one of them has no value."""
        name = self.parameters.bound(text).strip()
        self.miss(missing := self.parameters.unbound(name))
        return None if missing else name


class ExpressionScope:
    """The ports and lookups that the expressions of one transformation can name."""

    def __init__(
        self,
        trace: Trace,
        step: StepPath,
        ports: Mapping[str, Port],
        lookups: Mapping[str, StepPath],
        *,
        has_all_ports: bool = True,
    ) -> None:
        self._trace = trace
        self._step = step
        self._ports = ports
        self._lookups = lookups
        self._has_all_ports = has_all_ports

    def compute(self, target: Port, expression: str) -> None:
        origins, rejects = self._origins(expression)
        for origin, is_indirect in origins:
            self._trace.pipeline.link(origin, target, is_indirect=is_indirect)
            if rejects and is_indirect:
                self._trace.pipeline.restrict(self._step, origin)

    def restrict(self, condition: str, step: StepPath | None = None) -> None:
        for origin, _ in self._origins(condition)[0]:
            self._trace.pipeline.restrict(step or self._step, origin)

    def restrict_by(self, name: str, step: StepPath | None = None) -> None:
        if port := self.port(name):
            self._trace.pipeline.restrict(step or self._step, port)

    def port(self, name: str) -> Port | None:
        if not (port := self._ports.get(name.casefold())):
            self._trace.pipeline.obscure(self._step)
            if self._has_all_ports:
                self._trace.note(self._step, "names a field that does not reach it")
        return port

    def _origins(self, expression: str) -> tuple[list[tuple[Port, bool]], bool]:
        trace, origins = self._trace, []
        found = references(trace.parameters.in_expression(expression))
        for kind, name, is_indirect in sorted(found, key=lambda each: each.name):
            if kind is Kind.PORT and (name in self._ports or name not in CONSTANTS):
                if port := self.port(name):
                    origins.append((port, is_indirect))
            elif kind is Kind.LOOKUP and name in self._lookups:
                origins.append((Port(self._lookups[name], RETURNED), is_indirect))
            elif kind is Kind.PARAMETER and trace.parameters.is_code(name):
                trace.miss([name])
                trace.pipeline.obscure(self._step)
            elif kind in (Kind.LOOKUP, Kind.UNKNOWN):
                trace.lose(self._step, "has an expression or a call that is not understood")
        return origins, any(each.kind is Kind.REJECTION for each in found)
