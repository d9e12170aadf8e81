"""Walks a design from its sources to its targets, and into its mapplets."""

from collections import defaultdict
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from lakegraph.model.errors import BadInput
from lakegraph.sources.informatica import relations
from lakegraph.sources.informatica.iics import ends
from lakegraph.sources.informatica.iics.assets import guid_in
from lakegraph.sources.informatica.iics.connections import Connections
from lakegraph.sources.informatica.iics.designs import Design, Node
from lakegraph.sources.informatica.iics.fields import Stream, declared, merged, received
from lakegraph.sources.informatica.iics.locations import Location, locate
from lakegraph.sources.informatica.iics.stages import Outputs, Stage
from lakegraph.sources.informatica.iics.transformations import transform
from lakegraph.sources.informatica.parameters import key_of
from lakegraph.sources.informatica.tracing import StepPath, Trace

_ENDS = {"Source": ends.read_source, "Lookup": ends.look_up, "Target": ends.load}
_OVERRIDABLE = ("isConnectionRuntimeParameter", "isObjectRuntimeParameter")
_UNKNOWN = Stream(has_all_fields=False)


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
        self._has_parameter_file = bool(task.text("parameterFileName")) or any(
            each.text("currentValue") for each in named
        )

    def through(self, design: Design, within: StepPath = ()) -> Outputs:
        """Trace a design. For a mapplet, return what reaches its Output transformations."""
        nodes = {each.id: each for each in design.content.all("transformations")}
        self._trace.enter(within, len(nodes))
        for each in design.content.all("parameters"):
            if each.flag("expressionVariable"):
                self._trace.parameters.expressions.add(key_of(each.name))
        links = defaultdict(list)
        for link in design.content.all("links"):
            links[link["toTransformation"].id].append(link)
        lookups = {
            each.name.casefold(): (*within, each.name)
            for each in nodes.values()
            if each.kind == "Lookup"
        }
        outputs: dict[int, Outputs] = {}
        for node in _in_order(nodes, links):
            step = (*within, node.name)
            inputs = self._inputs(step, links[node.id], outputs)
            outputs[node.id] = self._outputs(Stage(node, step, inputs, lookups, self._trace))
        return {n.name: outputs[n.id][""] for n in nodes.values() if n.kind == "Output"}

    def without_design(self) -> None:
        """Trace a task whose mapping is missing.

        A task lists its sources and targets, but not which feeds which.
        """
        trace = self._trace
        trace.warn("Its mapping is in none of the files, so its columns are not known.")
        targets: list[StepPath] = []
        origins: list[StepPath] = []
        for name, binding in self._bindings.items():
            kind = binding.text("type")
            if kind not in ("SOURCE", "EXTENDED_SOURCE", "LOOKUP", "TARGET"):
                continue
            location = self._locate(Node(None), (name,))
            (targets if kind == "TARGET" else origins).append((name,))
            trace.pipeline.obscure((name,))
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

    def _inputs(
        self, step: StepPath, links: list[Node], outputs: Mapping[int, Outputs]
    ) -> dict[str, Stream]:
        groups = {link["toGroup"].name: link["toGroup"] for link in links}
        senders: dict[str, dict[tuple[str, str], Stream]] = defaultdict(dict)
        for link in links:
            sender, group = link["fromTransformation"], link["fromGroup"].name
            sent = outputs.get(sender.id, {})
            stream = sent.get(group) or sent.get("") or _UNKNOWN
            if stream is _UNKNOWN:
                self._trace.lose(step, "is linked to something that the mapping lacks")
            senders[link["toGroup"].name][sender.name, group] = stream
            for before in stream.steps:
                self._trace.pipeline.follow(before, step)
        inputs = {name: received(groups[name], senders[name]) for name in groups}
        if None in inputs.values():
            self._trace.doubt(step, "has a field rule that is not understood")
        return {name: stream or _UNKNOWN for name, stream in inputs.items()}

    def _outputs(self, stage: Stage) -> Outputs:
        node = stage.node
        if node.is_parameterized:
            self._trace.doubt(stage.step, "has a condition or a field mapping that is a parameter")
        if node.kind in _ENDS:
            return _ENDS[node.kind](stage, self._locate(node, stage.step))
        if node.kind == "Mapplet":
            return self._mapplet(stage)
        if node.kind in ("Input", "Output"):
            own = declared(stage.step, node.all("fields"))
            stage.feed(node, own)
            return stage.giving(own)
        return transform(stage)

    def _locate(self, node: Node, step: StepPath) -> Location | None:
        binding = self._bindings.get(key_of(".".join(step)), Node(None))
        if self._has_parameter_file and any(
            map(binding["runtimeParameterData"].flag, _OVERRIDABLE)
        ):
            self._trace.note(step, "is taken as the task has it, and its parameter file may differ")
        extended = binding["extendedObject"]
        has_options = extended.all("filters") or extended.all("sortFields")
        if (has_options or extended.text("advancedFilterExpression")) and (
            "object$" in node["dataAdapter"].value
        ):
            self._trace.doubt(step, "is filtered or sorted by its task, which is not traced")
        return locate(node, binding, self._connections, self._trace, step)

    def _mapplet(self, stage: Stage) -> Outputs:
        node, step = stage.node, stage.step
        design = self._mapplets.get(guid_in(node.text("saasMappletId")))
        if not design or node.all("connections"):
            self._trace.lose(step, "is a mapplet that cannot be followed")
            groups = (each.all("fields") for each in node.all("outputGroups"))
            return stage.giving(field for each in groups for field in declared(step, each))
        groups_in = node.all("inputGroups")
        for group in groups_in:
            entry = (*step, group.name)
            stream = stage.inputs.get(group.name, Stream())
            self._trace.pipeline.follow(step, entry)
            stage.feed(node, declared(entry, group.all("fields")), stream)
        outputs = self.through(design, step)
        entries = {e.name for e in design.content.all("transformations") if e.kind == "Input"}
        if len(groups_in) > 1 or entries != {each.name for each in groups_in}:
            self._trace.doubt(step, "has several inputs, or others than its mapplet has")
            return {name: merged([each, Stream((step,))]) for name, each in outputs.items()}
        return outputs


def _in_order(nodes: Mapping[int, Node], links: Mapping[int, list[Node]]) -> list[Node]:
    before = {key: [link["fromTransformation"].id for link in links[key]] for key in nodes}
    try:
        return [nodes[key] for key in TopologicalSorter(before).static_order() if key in nodes]
    except CycleError:
        raise BadInput("The mapping's links form a loop.") from None
