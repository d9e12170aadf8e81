"""Traces the components that query a database for each row: Lookup and OLE DB Command."""

import re
from contextlib import suppress
from itertools import count

from lakegraph.model.errors import BadInput
from lakegraph.sources.pipelines import Port
from lakegraph.sources.records import ColumnLineage, ReportedName
from lakegraph.sources.ssis.components import Component, external_names, setting
from lakegraph.sources.ssis.statements import (
    QUOTED,
    add_query,
    add_writes,
    read_script,
    target_ports,
)
from lakegraph.sources.xml_tree import parse_xml

_CACHE_CONNECTION = "1"
_QUERYING_CACHE_TYPES = ("1", "2")
_PARAMETER = re.compile(rf"{QUOTED}|\?", re.DOTALL)
_ROW = "ssis_input_row"


def lookup(component: Component) -> None:
    step, pipeline = (component.element, "reference"), component.pipeline
    pipeline.follow(step, component.element)
    ports = {}
    for column in component.input_columns:
        if key := setting(column, "JoinToReferenceColumn"):
            ports[Port(step, key)] = key
            pipeline.restrict(component.element, Port(step, key))
            pipeline.restrict(component.element, component.received(column))
    for column, port in [*component.output_ports(), *component.replaced_ports()]:
        if copied := setting(column, "CopyFromReferenceColumn"):
            ports[Port(step, copied)] = copied
            pipeline.link(Port(step, copied), port)
    if component.value("ConnectionType").strip() == _CACHE_CONNECTION:
        pipeline.read(step, component.file(), ports)
        return
    sql = component.value("SqlCommand")
    if component.value("CacheType").strip() in _QUERYING_CACHE_TYPES:
        sql = component.value("SqlCommandParam") or sql
        for parameter in filter(str.strip, component.value("ParameterMap").split(";")):
            column_sent = component.received(component.input_column(parameter))
            pipeline.restrict(component.element, column_sent)
    script = read_script(component.task, component.element, component.database(), sql)
    add_query(component.task, step, script, _reference_columns(component), ports)


def _reference_columns(component: Component) -> list[str]:
    with suppress(BadInput):
        metadata = parse_xml(component.value("ReferenceMetadataXml"))
        return [each.get("name", "") for each in metadata.iter("referenceColumn")]
    return []


def command(component: Component) -> None:
    """Trace an OLE DB Command. Each `?` is read as a column of a table that represents the row."""
    numbers, database = count(), component.database()

    def as_column(found: re.Match[str]) -> str:
        return f"(SELECT {_ROW}.p{next(numbers)} FROM {_ROW})" if found[0] == "?" else found[0]

    sql = _PARAMETER.sub(as_column, component.value("SqlCommand"))
    script = read_script(component.task, component.element, database, sql)
    effects = script.effects
    rows = {each for each in effects.inputs if each.name.endswith(_ROW)}
    others = [each for each in effects.transfers if each.origin not in rows]
    own = effects._replace(inputs=effects.inputs - rows, transfers=others)
    add_writes(component.task, component.element, script._replace(effects=own))
    for target in effects.outputs:
        component.pipeline.follow(component.element, (component.element, target))
    for origin, written, lineage in effects.transfers:
        if origin in rows and isinstance(written, ReportedName):
            _write_row(component, written, lineage)
    if not script.is_whole:
        # A procedure can set columns through its output parameters.
        component.pipeline.obscure(component.element)


def _write_row(component: Component, target: ReportedName, lineage: ColumnLineage | None) -> None:
    step, pipeline = (component.element, target), component.pipeline
    ids = [key for each in component.inputs for key in external_names(each)]
    sent = {column.get("externalMetadataColumnId"): column for column in component.input_columns}
    parameters = {f"p{position}": sent.get(key) for position, key in enumerate(ids)}
    ports = target_ports(step, lineage)
    pipeline.write(step, target, ports)
    if not lineage or not lineage.is_complete:
        pipeline.obscure(step)
    for link in lineage.links if lineage else ():
        origin = component.received(parameters.get(link.column[0].lower()))
        if link.to:
            pipeline.link(origin, ports[link.to[0]], is_indirect=link.is_indirect)
        else:
            pipeline.restrict(step, origin)
