"""Collects one job's lineage and warnings while it is traced, and turns them into records."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeAlias

from lakegraph.model.errors import BadInput
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.embedded_sql import Effects
from lakegraph.sources.flows import merge_transfers
from lakegraph.sources.informatica.settings import Connection, InformaticaSettings
from lakegraph.sources.informatica.syntax import CONSTANTS, UNBOUND, Parameters, RefKind, references
from lakegraph.sources.pipelines import Pipeline, Port, Traced
from lakegraph.sources.problems import PROBLEMS_SHOWN
from lakegraph.sources.records import JobDefinition, Mentions, Query, Record, Transfer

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
        self.warnings: dict[str, None] = {}
        self.unresolved_connections: set[str] = set()
        # True if the job runs something that could use any column of any table.
        self.is_opaque = False
        self._steps = 0

    def enter(self, mapplets: StepPath, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or len(mapplets) > MAX_MAPPLET_DEPTH:
            raise BadInput("The mapping has too many transformations, or its mapplets form a loop.")

    def use(self, connection: Connection) -> Connection:
        if not connection.is_resolved:
            self.unresolved_connections.add(connection.name)
        return connection

    def warn(self, step: StepPath, what: str) -> None:
        """Warn that a step does `what`. With no step, `what` is a sentence about the whole job."""
        self.warnings[f"{'.'.join(step)[:200]} {what}." if step else what] = None

    def mark_incomplete(self, step: StepPath, what: str) -> None:
        """Warn about a step, and mark the column lineage through it as incomplete."""
        self.warn(step, what)
        self.pipeline.mark_opaque(step)

    def mark_unknown(self, step: StepPath, what: str) -> None:
        """Do as `mark_incomplete` does, and also record that the step may read unknown tables."""
        self.mark_incomplete(step, what)
        self.pipeline.read_unknown(step)

    def warn_unbound(self, parameters: Iterable[str]) -> None:
        for name in parameters:
            self.warn((), f"The parameter {name[:200]} has no value: give one in parameters.")

    def name(self, text: str) -> str | None:
        """Substitute the parameters in a name. Returns None if one of them has no value."""
        name = self.parameters.bound(text).strip()
        self.warn_unbound(missing := self.parameters.unbound(name))
        return None if missing else name


@dataclass
class ExpressionScope:
    """The ports and lookups that the expressions of one transformation can name."""

    trace: Trace
    step: StepPath
    ports: Mapping[str, Port]
    lookups: Mapping[str, StepPath]
    has_all_ports: bool = True

    def compute(self, target: Port, expression: str) -> None:
        origins, rejects = self._origins(expression)
        for origin, is_indirect in origins:
            self.trace.pipeline.link(origin, target, is_indirect=is_indirect)
            if rejects and is_indirect:
                self.trace.pipeline.restrict(self.step, origin)

    def restrict(self, condition: str, step: StepPath | None = None) -> None:
        for origin, _ in self._origins(condition)[0]:
            self.trace.pipeline.restrict(step or self.step, origin)

    def restrict_by(self, name: str, step: StepPath | None = None) -> None:
        if port := self.port(name):
            self.trace.pipeline.restrict(step or self.step, port)

    def port(self, name: str) -> Port | None:
        if not (port := self.ports.get(name.casefold())):
            self.trace.pipeline.mark_opaque(self.step)
            if self.has_all_ports:
                self.trace.warn(self.step, "names a field that does not reach it")
        return port

    def _origins(self, expression: str) -> tuple[list[tuple[Port, bool]], bool]:
        trace, origins = self.trace, []
        found = references(trace.parameters.in_expression(expression))
        for kind, name, is_indirect in sorted(found, key=lambda each: each.name):
            if kind is RefKind.PORT and (name in self.ports or name not in CONSTANTS):
                if port := self.port(name):
                    origins.append((port, is_indirect))
            elif kind is RefKind.LOOKUP and name in self.lookups:
                origins.append((Port(self.lookups[name], RETURNED), is_indirect))
            elif kind is RefKind.PARAMETER and trace.parameters.is_code(name):
                trace.warn_unbound([name])
                trace.pipeline.mark_opaque(self.step)
            elif kind in (RefKind.LOOKUP, RefKind.UNKNOWN):
                trace.mark_unknown(self.step, "has an expression or a call that is not understood")
        return origins, any(each.kind is RefKind.REJECTION for each in found)


@dataclass
class JobBuilder:
    """Builds the job records of one sync, and warns once about each unresolved connection."""

    settings: InformaticaSettings
    context: ReadContext
    # True if unreadable input may define a session or task, without which a mapping looks unused.
    may_lack_tasks: bool
    # True if it may define a mapping, mapplet, shortcut or connection that a job uses.
    may_lack_definitions: bool
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    reported_connections: set[str] = field(default_factory=set)

    def records(
        self, job: JobDefinition, place: str, walk: Callable[[], Trace], *, is_lone: bool
    ) -> Iterator[Record | Problem]:
        """Yield a job with its lineage, then its warnings. `is_lone` means that nothing runs it."""
        try:
            trace = walk()
        except BadInput as error:
            yield Problem(place, error.message, job.part)
            return
        has_unknowns = bool(trace.warnings or trace.unresolved_connections)
        if (is_lone and self.may_lack_tasks) or (has_unknowns and self.may_lack_definitions):
            cause = "It is left as it was, since what could not be read may bear on it."
            yield Problem(place, cause, job.part, is_minor=True)
            return
        traced: list[Traced | Effects] = [trace.pipeline.traced(), *trace.effects]
        inputs = {name for each in traced for name in each.inputs}
        outputs = {name for each in traced for name in each.outputs}
        transfers = _merged([t for each in traced for t in each.transfers], trace.is_opaque)
        query = _query(trace.queries)
        summary = [(*each[:2], bool(each.columns)) for each in transfers]
        yield replace(
            job,
            inputs=inputs,
            outputs=outputs,
            transfers=transfers,
            unfed=outputs - {each.target for each in transfers} if inputs else set(),
            query=query,
            untraced=trace.untraced,
            definition=hashlib.sha256(ascii((summary, query)).encode()).hexdigest(),
        )
        tables = sorted(inputs | outputs)
        warnings = list(trace.warnings) or ([] if tables else ["It names no table."])
        if more := len(warnings[PROBLEMS_SHOWN:]):
            warnings[PROBLEMS_SHOWN:] = [f"Warnings not listed: {more:,}."]
        for text in warnings:
            # A step is often named for its table.
            named = (t for t in tables if t.name.rpartition(".")[2].lower() in text.lower())
            yield Problem(place, f"{job.title}: {text}", is_minor=True, about=[job.name, *named])
        for name in sorted(trace.unresolved_connections - self.reported_connections):
            self.reported_connections.add(name)
            cause = (
                f"The connection {name[:200]} is not resolved, so its datasets join no other "
                f'tool\'s. Set connections."{name[:200]}".namespace.'
            )
            yield Problem(place, cause, is_minor=True)


def _merged(transfers: list[Transfer], is_opaque: bool) -> list[Transfer]:
    return [
        Transfer(origin, target, each if each and (each.links or each.is_complete) else None)
        for origin, target, each in sorted(merge_transfers(transfers, UNBOUND, not is_opaque))
    ]


def _query(queries: list[Query]) -> Query | None:
    """Join the queries in the first one's dialect, which decides how literals are removed."""
    if not queries:
        return None
    texts = dict.fromkeys(each.text for each in queries if each.dialect == queries[0].dialect)
    return Query("\n;\n".join(texts), queries[0].dialect)
