"""Traces each kind of IICS transformation: sources, lookups, targets, and those in between."""

from collections.abc import Callable

from lakegraph.sources.informatica import relations
from lakegraph.sources.informatica.iics.assets import Node
from lakegraph.sources.informatica.iics.locations import Location
from lakegraph.sources.informatica.iics.stages import (
    AUTOMATIC,
    Field,
    Outputs,
    Stage,
    Stream,
    declared,
)
from lakegraph.sources.informatica.relations import Relation
from lakegraph.sources.informatica.tracing import RETURNED, StepPath
from lakegraph.sources.pipelines import Port

_PRE_AND_POST_SQL = ("pre sql", "post sql", "pre-sql", "post-sql")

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


def read_source(stage: Stage, location: Location | None) -> Outputs:
    fields = _read(stage, location, needs_all=True)
    return stage.giving(fields, has_all_fields=bool(fields))


def look_up(stage: Stage, location: Location | None) -> Outputs:
    node, trace = stage.node, stage.trace
    fields = _read(stage, location, needs_all=False)
    arguments: tuple[Field, ...] = ()
    if node.flag("unconnected"):
        names = (each.text("rightOperand") for each in node.all("lookupConditions"))
        arguments = tuple(Field(name, Port(stage.step, ("argument", name))) for name in names)
        if returned := stage.scope(fields).port(node.text("returnPortName")):
            trace.pipeline.link(returned, Port(stage.step, RETURNED))
    restrict(stage, node, (*arguments, *fields))
    if location and location.properties.get("dynamic lookup cache") == "true":
        trace.mark_incomplete(
            stage.step, "has a dynamic cache, whose associated fields are not traced"
        )
    (passing,) = stage.passing(fields).values()
    return {"": passing._replace(has_all_fields=passing.has_all_fields and bool(fields))}


def load(stage: Stage, location: Location | None) -> Outputs:
    node, trace = stage.node, stage.trace
    if not location or not location.objects:
        return {}
    relation = location.objects[0][1]
    columns = {each.name: _column(each) for each in node.all("fields")}
    if not columns and node.flag("createTarget"):
        columns = {each.name: each.name for each in stage.incoming.fields}
    if not (columns := columns or {name: name for name in _stored_columns(stage, relation)}):
        trace.mark_incomplete(stage.step, "has columns that are not known")
    fed = stage.mapped(node, columns)
    if not stage.incoming.has_all_fields and node.text("fieldMappingMode") == AUTOMATIC:
        trace.pipeline.mark_opaque(stage.step)
    relations.write(trace, stage.step, relation, {columns[name]: fed[name] for name in fed})
    stage.scope().restrict(node["dataAdapter"]["writeOptions"].text("updateStrategyExpression"))
    scripts = location.scripts(*_PRE_AND_POST_SQL, "update override")
    relations.trace_pre_post_sql(trace, stage.step, location.connection, *scripts)
    if "update override" in location.properties:
        trace.mark_incomplete(stage.step, "overrides its UPDATE, whose fields are not traced")
    return {}


def _read(stage: Stage, location: Location | None, *, needs_all: bool) -> tuple[Field, ...]:
    trace, step, nodes = stage.trace, stage.step, stage.node.all("fields")
    fields = declared(step, nodes)
    if not location:
        return fields
    connection, scripts = location.connection, location.scripts(*_PRE_AND_POST_SQL)
    relations.trace_pre_post_sql(trace, step, connection, *scripts)
    if location.query:
        ports = {field.port: _column(node) for node, field in zip(nodes, fields, strict=True)}
        # A custom query gives the fields their names. An override must follow their order.
        is_override = location.query != stage.node["dataAdapter"]["object"].text("customQuery")
        by_position = is_override and stage.node.kind == "Source"
        relations.read_query(trace, step, connection, location.query, ports, by_position)
        return fields
    for holder, relation in location.objects:
        field_ids = {each.id for each in holder.all("fields")}
        ports = {
            field.port: _column(node)
            for node, field in zip(nodes, fields, strict=True)
            if len(location.objects) == 1 or node["adapterField"].id in field_ids
        }
        if not nodes and len(location.objects) == 1:
            fields = tuple(
                Field(n, Port(step, n.casefold())) for n in _stored_columns(stage, relation)
            )
            ports = {field.port: field.name for field in fields}
        relations.read(trace, step, relation, ports, needs_all=needs_all and bool(relation.parts))
    if not fields:
        trace.mark_incomplete(step, "has columns that are not known")
    _trace_read_options(stage, location, fields)
    return fields


def _trace_read_options(stage: Stage, location: Location, fields: tuple[Field, ...]) -> None:
    options, trace = stage.node["dataAdapter"]["readOptions"], stage.trace
    conditions = [options.text("advancedFilterCondition"), options.text("filterCondition")]
    conditions += location.scripts("lookup source filter")
    tables = [relation for _, relation in location.objects]
    where = "\nAND ".join(filter(None, conditions))
    relations.read_where(trace, stage.step, tables, options.text("userDefinedJoin"), where)
    if len(tables) > 1 or options.is_parameterized or options.text("sortFieldValues"):
        trace.mark_incomplete(stage.step, "joins objects, or has options, that are not traced")
        return
    scope = stage.scope(fields)
    for each in (*options.all("filterConditions"), *options.all("sortFields")):
        scope.restrict_by(each.text("fieldName"))
    for field in fields if options.flag("selectDistinct") else ():
        scope.restrict_by(field.name)


def _column(field: Node) -> str:
    """Return a field's column, whose name can have characters that the field's has lost."""
    return field["adapterField"].text("nativeName") or field["adapterField"].name or field.name


def _stored_columns(stage: Stage, relation: Relation) -> list[str]:
    columns = stage.trace.context.columns_of(relation.name) if relation.name else None
    return [each.name for each in columns or ()]


def transform(stage: Stage) -> Outputs:
    if stage.node.kind in _TRANSFORMATIONS:
        return _TRANSFORMATIONS[stage.node.kind](stage)
    stage.trace.mark_unknown(stage.step, "is a kind of transformation that is not understood")
    return stage.giving((), has_all_fields=False)


def restrict(
    stage: Stage, holder: Node, fields: tuple[Field, ...] = (), step: StepPath | None = None
) -> None:
    scope = stage.scope(fields)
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
        stage.trace.mark_incomplete(stage.step, "sorts by a parameter")
    is_rank = stage.node.kind == "Rank"
    return stage.passing(_generated(stage, "integer", "RANKINDEX") if is_rank else ())


def _compute(stage: Stage) -> Outputs:
    nodes = stage.node.all("fields")
    fields = declared(stage.step, nodes)
    scope, outputs = stage.scope(fields), []
    for node, field in zip(nodes, fields, strict=True):
        kind = node.text("expFieldType") or "OUTPUT"
        if kind not in ("OUTPUT", "VARIABLE") or node.is_parameterized:
            stage.trace.mark_incomplete(stage.step, "has a macro, or a field that is a parameter")
            continue
        scope.compute(field.port, node.text("expression"))
        if kind == "OUTPUT" and not node.flag("variable"):
            outputs.append(field)
    if stage.node.flag("windowConfigurationEnabled"):
        stage.trace.mark_incomplete(stage.step, "has a window, whose keys are not traced")
    restrict(stage, stage.node, fields)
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
                stage.trace.mark_incomplete(stage.step, "has a condition that is a parameter")
        outputs[group.name] = stage.incoming._replace(steps=(step,))
    return outputs


def _unite(stage: Stage) -> Outputs:
    fields = declared(stage.step, stage.node.all("fields"))
    for group in stage.node.all("inputGroups"):
        stage.feed(group, fields, stage.inputs.get(group.name, Stream()))
    return stage.giving(fields)


def _normalize(stage: Stage) -> Outputs:
    inputs, outputs = stage.node.all("inputFields"), stage.node.all("outputFields")
    # Each occurrence of a field, and its one output, refer to the same field.
    names = ((each.name, each["referenceField"].name.casefold()) for each in inputs)
    stage.feed(stage.node, (Field(name, Port(stage.step, shared)) for name, shared in names))
    if not inputs or not all(each["referenceField"] for each in inputs):
        stage.trace.mark_incomplete(stage.step, "has fields that are not understood")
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
