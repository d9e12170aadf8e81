"""Traces what each kind of IICS transformation does with the fields that reach it."""

from collections.abc import Callable

from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.iics.fields import Field, Stream, declared
from lakegraph.sources.informatica.iics.stages import Outputs, Stage
from lakegraph.sources.informatica.tracing import StepPath
from lakegraph.sources.pipelines import Port

# Lists whose entries name fields that choose, match or order rows.
_CONDITION_LISTS = (
    "filterConditions",
    "simpleFilterConditions",
    "joinConditions",
    "lookupConditions",
    "sortEntries",
)
_CONDITION_TEXTS = ("advancedFilterCondition", "advancedJoinCondition", "lookupCondition")
_OPERANDS = ("fieldName", "leftOperand", "rightOperand")


def transform(stage: Stage) -> Outputs:
    if stage.node.kind in _TRANSFORMATIONS:
        return _TRANSFORMATIONS[stage.node.kind](stage)
    stage.trace.lose(stage.step, "is a kind of transformation that is not understood")
    return stage.giving((), has_all_fields=False)


def restrict(
    stage: Stage, holder: Node, own: tuple[Field, ...] = (), step: StepPath | None = None
) -> None:
    scope = stage.scope(own)
    entries = [each for key in _CONDITION_LISTS for each in holder.all(key)]
    entries += holder["groupByFieldsList"].all("fields")
    names = [holder.text("rankField"), *(each.text(key) for each in entries for key in _OPERANDS)]
    for name in filter(None, names):
        scope.restrict_by(name, step)
    for key in _CONDITION_TEXTS:
        scope.restrict(holder.text(key), step)


def _choose_rows(stage: Stage) -> Outputs:
    restrict(stage, stage.node)
    if stage.node.properties("advancedProperties").get("distinct") == "true":
        for field in stage.incoming.fields:
            stage.trace.pipeline.restrict(stage.step, field.port)
    if stage.node.text("advancedSort"):
        stage.trace.doubt(stage.step, "sorts by a parameter")
    return stage.passing(
        _generated(stage, "integer", "RANKINDEX") if stage.node.kind == "Rank" else ()
    )


def _compute(stage: Stage) -> Outputs:
    nodes = stage.node.all("fields")
    own = declared(stage.step, nodes)
    scope, outputs = stage.scope(own), []
    for node, field in zip(nodes, own, strict=True):
        kind = node.text("expFieldType") or "OUTPUT"
        if kind not in ("OUTPUT", "VARIABLE") or node.is_parameterized:
            stage.trace.doubt(stage.step, "has a macro, or a field that is a parameter")
            continue
        scope.compute(field.port, node.text("expression"))
        if kind == "OUTPUT" and not node.flag("variable"):
            outputs.append(field)
    if stage.node.flag("windowConfigurationEnabled"):
        stage.trace.doubt(stage.step, "has a window, whose keys are not traced")
    restrict(stage, stage.node, own)
    return stage.passing(outputs)


def _route(stage: Stage) -> Outputs:
    conditions = {each.name: each for each in stage.node.all("groupFilterConditions")}
    outputs = {}
    for group in (each for each in stage.node.all("groups") if each.flag("output")):
        step = (*stage.step, group.name)
        stage.trace.pipeline.follow(stage.step, step)
        # The default group takes the rows that meet no condition.
        for each in [conditions[group.name]] if group.name in conditions else conditions.values():
            restrict(stage, each, (), step)
            if each.is_parameterized:
                stage.trace.doubt(stage.step, "has a condition that is a parameter")
        outputs[group.name] = stage.incoming._replace(steps=(step,))
    return outputs


def _unite(stage: Stage) -> Outputs:
    own = declared(stage.step, stage.node.all("fields"))
    for group in stage.node.all("inputGroups"):
        stage.feed(group, own, stage.inputs.get(group.name, Stream()))
    return stage.giving(own)


def _normalize(stage: Stage) -> Outputs:
    inputs, outputs = stage.node.all("inputFields"), stage.node.all("outputFields")
    # Each occurrence of a field, and its one output, refer to the same field.
    occurrences = (
        Field(each.name, Port(stage.step, each["referenceField"].name.casefold()))
        for each in inputs
    )
    stage.feed(stage.node, occurrences)
    if not inputs or not all(each["referenceField"] for each in inputs):
        stage.trace.doubt(stage.step, "has fields that are not understood")
    return stage.giving(declared(stage.step, outputs))


def _generated(stage: Stage, data_type: str, *names: str) -> list[Field]:
    return [Field(name, Port(stage.step, name), data_type) for name in names]


_TRANSFORMATIONS: dict[str, Callable[[Stage], Outputs]] = {
    **dict.fromkeys(("Filter", "Joiner", "Sorter", "Rank"), _choose_rows),
    **dict.fromkeys(("Expression", "Aggregator"), _compute),
    "Router": _route,
    "Union": _unite,
    "Normalizer": _normalize,
    "Generator": lambda stage: stage.passing(_generated(stage, "bigint", "NEXTVAL", "CURRVAL")),
}
