"""Traces the sources, source qualifiers, lookups and targets of a PowerCenter mapping."""

from lakegraph.sources.informatica.expressions import references
from lakegraph.sources.informatica.powercenter.locations import Locations, sources_of
from lakegraph.sources.informatica.powercenter.mappings import Instance
from lakegraph.sources.informatica.powercenter.repository import word
from lakegraph.sources.informatica.powercenter.transformations import scope_of
from lakegraph.sources.informatica.relations import (
    read,
    read_query,
    read_where,
    trace_pre_post_sql,
    write,
)
from lakegraph.sources.informatica.tracing import RETURNED, Trace
from lakegraph.sources.pipelines import Port


def read_source(source: Instance, locations: Locations, trace: Trace) -> None:
    """Trace a source that feeds something other than a qualifier.

    For example, a COBOL file feeds a normalizer.
    """
    if source.sent:
        ports = {source.port(name): name for name in source.sent.values()}
        read(trace, source.step, locations.relation(source), ports, needs_all=False)


def qualify(qualifier: Instance, locations: Locations, trace: Trace) -> None:
    step, sources = qualifier.step, sources_of(qualifier)
    if not sources or not qualifier.definition:
        trace.lose(step, "has no source, or is defined in none of the files")
        return
    # Informatica selects only the ports that lead somewhere, in their order.
    selected = [name for name in qualifier.fields if name in qualifier.sent]
    relations = [locations.relation(each) for each in sources]
    is_table = not locations.is_file(sources[0])
    connection = relations[0].connection
    if is_table:
        trace_pre_post_sql(
            trace, step, connection, *map(qualifier.attribute, ("pre sql", "post sql"))
        )
    if is_table and (sql := qualifier.attribute("sql query")):
        ports = {qualifier.port(name): name for name in selected}
        read_query(trace, step, connection, sql, ports, relations, by_position=True)
        return
    fed = [(qualifier.port(n), *qualifier.columns[n]) for n in selected if n in qualifier.columns]
    for source, relation in zip(sources, relations, strict=True):
        ports = {port: column for port, origin, column in fed if origin is source}
        read(trace, step, relation, ports, needs_all=is_table)
    if is_table:
        join = qualifier.attribute("user defined join")
        read_where(trace, step, relations, join, qualifier.attribute("source filter"))
        if len(sources) > 1 and not join:
            trace.pipeline.obscure(step)  # They are joined by the keys of their definitions.
        for name in _arranged_by(qualifier, selected):
            trace.pipeline.restrict(step, qualifier.port(name))


def _arranged_by(qualifier: Instance, selected: list[str]) -> list[str]:
    if qualifier.attribute("select distinct").casefold() == "yes":
        return selected
    count = qualifier.attribute("number of sorted ports")[:6]
    return selected[: int(count) if count.isdecimal() else 0]


def look_up(lookup: Instance, locations: Locations, trace: Trace) -> None:
    step, condition = lookup.step, lookup.attribute("lookup condition")
    if not lookup.definition or lookup.attribute("source type").casefold() == "source qualifier":
        trace.lose(step, "is defined in none of the files, or looks up in another pipeline")
        return
    scope_of(lookup, trace).restrict(condition)
    used = {each.name for each in references(condition)} | lookup.sent.keys()
    ports = {}
    for name, field in lookup.fields.items():
        if is_returned := "return" in word(field, "PORTTYPE"):
            trace.pipeline.link(lookup.port(name), Port(step, RETURNED))
        if "lookup" in word(field, "PORTTYPE") and (is_returned or name in used):
            ports[lookup.port(name)] = field.get("NAME", "")
    if lookup.attribute("dynamic lookup cache").casefold() == "yes":
        trace.doubt(step, "has a dynamic cache, whose associated ports are not traced")
    is_table = not locations.is_file(lookup)
    if is_table and (sql := lookup.attribute("lookup sql override")):
        read_query(trace, step, locations.connection(lookup), sql, ports, by_position=False)
        return
    read(trace, step, relation := locations.relation(lookup), ports, needs_all=is_table)
    read_where(trace, step, [relation], "", lookup.attribute("lookup source filter"))


def load(target: Instance, locations: Locations, trace: Trace) -> None:
    relation = locations.relation(target)
    write(trace, target.step, relation, {n: target.port(n) for n in target.received.values()})
    if not locations.is_file(target):
        scripts = map(target.attribute, ("pre sql", "update override", "post sql"))
        trace_pre_post_sql(trace, target.step, relation.connection, *scripts)
    if target.attribute("update override"):
        trace.doubt(target.step, "overrides its UPDATE, whose ports are not traced")
