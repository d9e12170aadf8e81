"""Traces the sources, lookups and targets of an IICS mapping."""

from lakegraph.sources.informatica import relations
from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.iics.fields import Field, declared
from lakegraph.sources.informatica.iics.locations import Location
from lakegraph.sources.informatica.iics.stages import AUTOMATIC, Outputs, Stage
from lakegraph.sources.informatica.iics.transformations import restrict
from lakegraph.sources.informatica.relations import Relation
from lakegraph.sources.informatica.tracing import RETURNED
from lakegraph.sources.pipelines import Port

_PRE_AND_POST_SQL = ("pre sql", "post sql", "pre-sql", "post-sql")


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
        trace.doubt(stage.step, "has a dynamic cache, whose associated fields are not traced")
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
    if not (columns := columns or {name: name for name in _listed(stage, relation)}):
        trace.doubt(stage.step, "has columns that are not known")
    fed = stage.mapped(node, columns)
    if not stage.incoming.has_all_fields and node.text("fieldMappingMode") == AUTOMATIC:
        trace.pipeline.obscure(stage.step)
    relations.write(trace, stage.step, relation, {columns[name]: fed[name] for name in fed})
    stage.scope().restrict(node["dataAdapter"]["writeOptions"].text("updateStrategyExpression"))
    scripts = location.scripts(*_PRE_AND_POST_SQL, "update override")
    relations.trace_pre_post_sql(trace, stage.step, location.connection, *scripts)
    if "update override" in location.properties:
        trace.doubt(stage.step, "overrides its UPDATE, whose fields are not traced")
    return {}


def _read(stage: Stage, location: Location | None, *, needs_all: bool) -> tuple[Field, ...]:
    trace, step, nodes = stage.trace, stage.step, stage.node.all("fields")
    fields = declared(step, nodes)
    if not location:
        return fields
    relations.trace_pre_post_sql(
        trace, step, location.connection, *location.scripts(*_PRE_AND_POST_SQL)
    )
    if location.query:
        ports = {field.port: _column(node) for node, field in zip(nodes, fields, strict=True)}
        # A custom query gives the fields their names. An override must follow their order.
        is_override = location.query != stage.node["dataAdapter"]["object"].text("customQuery")
        by_position = is_override and stage.node.kind == "Source"
        relations.read_query(
            trace, step, location.connection, location.query, ports, by_position=by_position
        )
        return fields
    for holder, relation in location.objects:
        own = {each.id for each in holder.all("fields")}
        ports = {
            field.port: _column(node)
            for node, field in zip(nodes, fields, strict=True)
            if len(location.objects) == 1 or node["adapterField"].id in own
        }
        if not nodes and len(location.objects) == 1:
            fields = tuple(Field(n, Port(step, n.casefold())) for n in _listed(stage, relation))
            ports = {field.port: field.name for field in fields}
        relations.read(trace, step, relation, ports, needs_all=needs_all and bool(relation.parts))
    if not fields:
        trace.doubt(step, "has columns that are not known")
    _narrow(stage, location, fields)
    return fields


def _narrow(stage: Stage, location: Location, fields: tuple[Field, ...]) -> None:
    options, trace = stage.node["dataAdapter"]["readOptions"], stage.trace
    conditions = [options.text("advancedFilterCondition"), options.text("filterCondition")]
    conditions += location.scripts("lookup source filter")
    tables = [relation for _, relation in location.objects]
    where = "\nAND ".join(filter(None, conditions))
    relations.read_where(trace, stage.step, tables, options.text("userDefinedJoin"), where)
    if len(tables) > 1 or options.is_parameterized or options.text("sortFieldValues"):
        trace.doubt(stage.step, "joins objects, or has options, that are not traced")
        return
    scope = stage.scope(fields)
    for each in (*options.all("filterConditions"), *options.all("sortFields")):
        scope.restrict_by(each.text("fieldName"))
    for field in fields if options.flag("selectDistinct") else ():
        scope.restrict_by(field.name)


def _column(field: Node) -> str:
    """Return a field's column name.

    The field's own name has lost the characters that Informatica does not allow.
    """
    return field["adapterField"].text("nativeName") or field["adapterField"].name or field.name


def _listed(stage: Stage, relation: Relation) -> list[str]:
    columns = stage.trace.context.columns_of(relation.name) if relation.name else None
    return [each.name for each in columns or ()]
