"""Builds a job for each IICS task by walking its mapping, and for each mapping with no task."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem
from lakegraph.sources.informatica import relations
from lakegraph.sources.informatica.iics.assets import (
    CONNECTION,
    MAPPING,
    MAPPLET,
    TASK,
    Asset,
    Assets,
    Design,
    Node,
    guid_in,
)
from lakegraph.sources.informatica.iics.locations import Connections, Location, locate
from lakegraph.sources.informatica.iics.stages import (
    Outputs,
    Stage,
    Stream,
    declared,
    merged,
    received,
)
from lakegraph.sources.informatica.iics.transformations import load, look_up, read_source, transform
from lakegraph.sources.informatica.settings import PLATFORM
from lakegraph.sources.informatica.syntax import IICS_SYNTAX, Parameters, key_of
from lakegraph.sources.informatica.tracing import JobBuilder, StepPath, Trace
from lakegraph.sources.records import FlowName, JobDefinition, JobName, Record

_READS_AND_WRITES = {"Source": read_source, "Lookup": look_up, "Target": load}
_OVERRIDABLE = ("isConnectionRuntimeParameter", "isObjectRuntimeParameter")
_UNKNOWN = Stream(has_all_fields=False)


class Tasks:
    """Turns the tasks and mappings among IICS assets into job records."""

    def __init__(self, assets: Assets, jobs: JobBuilder, listed: Mapping[str, Node] = {}) -> None:
        """`listed` has the connections that the server lists, by id."""
        self._jobs = jobs
        self._assets = assets.identified()
        records = {each.guid: each.head for each in self._of(CONNECTION)} | dict(listed)
        self._connections = Connections(records, assets.connection_names, jobs.settings.connections)
        self._mapplets = {e.guid: e.design for e in self._of(MAPPLET) if e.guid and e.design}

    def records(self, unread: Collection[str] = ()) -> Iterator[Record | Problem]:
        """Yield the jobs. `unread` holds the ids of assets that exist but could not be read."""
        mappings = {each.guid: each for each in self._of(MAPPING) if each.guid}
        run = {guid_in(task.head.text("mappingId")) for task in self._of(TASK)} - {""}
        for task in self._of(TASK):
            if (guid := guid_in(task.head.text("mappingId"))) in unread:
                yield Problem(task.place, "Its mapping could not be read.", task.part)
            else:
                yield from self._job(task, task.head, mappings.get(guid))
        for mapping in self._of(MAPPING):
            if mapping.guid not in run:
                yield from self._job(mapping, Node(None), mapping)

    def _of(self, kind: str) -> list[Asset]:
        """Return the assets of a kind. One that several packages hold is read from the first."""
        found: dict[object, Asset] = {}
        for each in self._assets:
            if each.kind == kind:
                found.setdefault(each.guid if kind == CONNECTION else _name_of(each), each)
        return list(found.values())

    def _job(self, asset: Asset, task: Node, mapping: Asset | None) -> Iterator[Record | Problem]:
        text = asset.head.text("description") or (mapping and mapping.head.text("description"))
        name, title = _name_of(asset), coerce.title(asset.head.name) or ""
        job = JobDefinition(name, self._jobs.at, title, description=text or None, part=asset.part)
        walk = partial(self._trace, task, mapping.design if mapping else None)
        return self._jobs.records(job, asset.place, walk, is_lone=not task)

    def _trace(self, task: Node, design: Design | None) -> Trace:
        given = [(each.name, each.text("text")) for each in task.all("parameters")]
        for each in task.all("inOutParameters"):
            given.append((each.name, each.text("currentValue") or each.text("initialValue")))
        # The source's settings stand for the parameter file, which overrides a task's own values.
        values = {key_of(name): text for name, text in given if text} | self._jobs.settings.values
        trace = Trace(self._jobs.context, Parameters(IICS_SYNTAX, values))
        tracer = MappingTracer(trace, task, self._connections, self._mapplets)
        if design:
            tracer.trace_design(design)
        else:
            tracer.trace_bindings()
        return trace


def _name_of(asset: Asset) -> JobName:
    name = "/".join(filter(None, (asset.folder, f"{asset.head.name}.{asset.kind}")))
    return JobName(FlowName(PLATFORM, name, asset.organization or "iics"), asset.head.name)


class MappingTracer:
    """Traces one task's mapping, with the task's parameter bindings applied."""

    def __init__(
        self, trace: Trace, task: Node, connections: Connections, mapplets: Mapping[str, Design]
    ) -> None:
        self._trace = trace
        self._connections = connections
        self._mapplets = mapplets
        self._bindings = {key_of(each.name): each for each in task.all("parameters")}
        named = (e for e in task.all("taskProperties") if e.name == "parameterFileName")
        files = (task.text("parameterFileName"), *(each.text("currentValue") for each in named))
        self._has_parameter_file = any(files)

    def trace_design(self, design: Design, within: StepPath = ()) -> Outputs:
        """Trace a design. For a mapplet, return what reaches its Output transformations."""
        nodes = {each.id: each for each in design.content.all("transformations")}
        self._trace.enter(within, len(nodes))
        for each in design.content.all("parameters"):
            if each.flag("expressionVariable"):
                self._trace.parameters.expressions.add(key_of(each.name))
        links = grouped(design.content.all("links"), lambda link: link["toTransformation"].id)
        names = (each.name for each in nodes.values() if each.kind == "Lookup")
        lookups = {name.casefold(): (*within, name) for name in names}
        outputs: dict[int, Outputs] = {}
        for node in _in_order(nodes, links):
            step = (*within, node.name)
            inputs = self._inputs(step, links.get(node.id, []), outputs)
            outputs[node.id] = self._outputs(Stage(node, step, inputs, lookups, self._trace))
        return {n.name: outputs[n.id][""] for n in nodes.values() if n.kind == "Output"}

    def trace_bindings(self) -> None:
        """Trace a task whose mapping is missing. It lists its tables, but not which feeds which."""
        trace = self._trace
        trace.warn((), "Its mapping is in none of the files, so its columns are not known.")
        targets: list[StepPath] = []
        origins: list[StepPath] = []
        for name, binding in self._bindings.items():
            kind = binding.text("type")
            if kind not in ("SOURCE", "EXTENDED_SOURCE", "LOOKUP", "TARGET"):
                continue
            location = self._locate(Node(None), (name,))
            (targets if kind == "TARGET" else origins).append((name,))
            trace.pipeline.mark_opaque((name,))
            if location and location.query:
                connection, sql = location.connection, location.query
                relations.read_query(trace, (name,), connection, sql, {}, by_position=False)
            for _, relation in location.objects if location else ():
                if kind == "TARGET":
                    relations.write(trace, (name,), relation, {})
                else:
                    relations.read(trace, (name,), relation, {}, needs_all=False)
        # A mapplet can hold sources and targets that the task does not list.
        has_mapplet = any(each.text("type") == "MAPPLET" for each in self._bindings.values())
        if 1 in (len(targets), len(origins)) and not has_mapplet:
            for origin in origins:
                for target in targets:
                    trace.pipeline.follow(origin, target)

    def _inputs(self, step: StepPath, links: list[Node], outputs: dict[int, Outputs]) -> Outputs:
        groups = {link["toGroup"].name: link["toGroup"] for link in links}
        senders: dict[str, dict[tuple[str, str], Stream]] = defaultdict(dict)
        for link in links:
            sender, group = link["fromTransformation"], link["fromGroup"].name
            sent = outputs.get(sender.id, {})
            stream = sent.get(group) or sent.get("") or _UNKNOWN
            if stream is _UNKNOWN:
                self._trace.mark_unknown(step, "is linked to something that the mapping lacks")
            senders[link["toGroup"].name][sender.name, group] = stream
            for before in stream.steps:
                self._trace.pipeline.follow(before, step)
        inputs = {name: received(groups[name], senders[name]) for name in groups}
        if None in inputs.values():
            self._trace.mark_incomplete(step, "has a field rule that is not understood")
        return {name: stream or _UNKNOWN for name, stream in inputs.items()}

    def _outputs(self, stage: Stage) -> Outputs:
        node = stage.node
        if node.is_parameterized:
            self._trace.mark_incomplete(
                stage.step, "has a condition or a field mapping that is a parameter"
            )
        if node.kind in _READS_AND_WRITES:
            return _READS_AND_WRITES[node.kind](stage, self._locate(node, stage.step))
        if node.kind == "Mapplet":
            return self._mapplet(stage)
        if node.kind in ("Input", "Output"):
            fields = declared(stage.step, node.all("fields"))
            stage.feed(node, fields)
            return stage.giving(fields)
        return transform(stage)

    def _locate(self, node: Node, step: StepPath) -> Location | None:
        binding = self._bindings.get(key_of(".".join(step)), Node(None))
        is_overridable = any(map(binding["runtimeParameterData"].flag, _OVERRIDABLE))
        if self._has_parameter_file and is_overridable:
            self._trace.warn(step, "is taken as the task has it, and its parameter file may differ")
        extended = binding["extendedObject"]
        has_options = extended.all("filters") or extended.all("sortFields")
        is_bound = "object$" in node["dataAdapter"].value
        if is_bound and (has_options or extended.text("advancedFilterExpression")):
            self._trace.mark_incomplete(
                step, "is filtered or sorted by its task, which is not traced"
            )
        return locate(node, binding, self._connections, self._trace, step)

    def _mapplet(self, stage: Stage) -> Outputs:
        node, step = stage.node, stage.step
        design = self._mapplets.get(guid_in(node.text("saasMappletId")))
        if not design or node.all("connections"):
            self._trace.mark_unknown(step, "is a mapplet that cannot be followed")
            groups = (each.all("fields") for each in node.all("outputGroups"))
            return stage.giving(field for each in groups for field in declared(step, each))
        groups_in = node.all("inputGroups")
        for group in groups_in:
            entry = (*step, group.name)
            stream = stage.inputs.get(group.name, Stream())
            self._trace.pipeline.follow(step, entry)
            stage.feed(node, declared(entry, group.all("fields")), stream)
        outputs = self.trace_design(design, step)
        entries = {e.name for e in design.content.all("transformations") if e.kind == "Input"}
        if len(groups_in) > 1 or entries != {each.name for each in groups_in}:
            self._trace.mark_incomplete(step, "has several inputs, or others than its mapplet has")
            return {name: merged([each, Stream((step,))]) for name, each in outputs.items()}
        return outputs


def _in_order(nodes: Mapping[int, Node], links: Mapping[int, list[Node]]) -> list[Node]:
    before = {key: [link["fromTransformation"].id for link in links.get(key, ())] for key in nodes}
    try:
        return [nodes[key] for key in TopologicalSorter(before).static_order() if key in nodes]
    except CycleError:
        raise BadInput("The mapping's links form a loop.") from None
