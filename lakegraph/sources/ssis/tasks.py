"""Traces the tasks that move data: Data Flow, Execute SQL and Bulk Insert."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from lakegraph.sources.records import Query
from lakegraph.sources.ssis.adapters import ADAPTERS
from lakegraph.sources.ssis.class_ids import kind_of
from lakegraph.sources.ssis.components import Component, DataFlowPaths, id_of
from lakegraph.sources.ssis.elements import is_set
from lakegraph.sources.ssis.row_queries import command, lookup
from lakegraph.sources.ssis.statements import PROCEDURE, add_writes, read_script, table_named
from lakegraph.sources.ssis.task import Task
from lakegraph.sources.ssis.transformations import TRANSFORMATIONS

_COMPONENTS = ADAPTERS | TRANSFORMATIONS | {"lookup": lookup, "oledbcommand": command}


def _data_flow(task: Task, data: Element) -> None:
    wiring = DataFlowPaths(data)
    for element in wiring.components:
        component = Component(element, wiring, task)
        for each in component.inputs:
            if (sender := wiring.sender(id_of(each))) is not None:
                task.pipeline.follow(sender, element)
        for output in component.outputs:
            task.pipeline.follow(element, output)
        _COMPONENTS.get(kind_of(element), _unknown_component)(component)


def _unknown_component(component: Component) -> None:
    component.give_up("What a script, or an unknown component, reads and writes is not known.")
    if not component.inputs or component.element.find("connections/connection") is not None:
        component.pipeline.read_unknown(component.element)


def _execute_sql(task: Task, data: Element) -> None:
    sql = task.property("SqlStatementSource", data.get("SqlStatementSource", ""))
    given_as = data.get("SqlStmtSourceType", "").lower()
    if is_set(data, "IsStoredProc"):
        task.warn(task.element, PROCEDURE)
    elif given_as == "fileconnection":
        task.warn(task.element, "SQL that is in a file is not read.")
    elif sql.strip():
        sql = task.scope.variable(sql.strip()) if given_as == "variable" else sql
        connection = task.property("Connection", data.get("Connection", ""))
        database = task.connections.database(connection)
        script = read_script(task, task.element, database, sql)
        add_writes(task, task.element, script)
        task.query = Query(script.text, database.naming.dialect) if script.text else None


def _bulk_insert(task: Task, data: Element) -> None:
    source = task.property("SourceConnection", data.get("SourceConnectionName", ""))
    target = task.property("DestinationConnection", data.get("DestinationConnectionName", ""))
    name = task.property("DestinationTableName", data.get("DestinationTableName", ""))
    task.pipeline.read(data, task.connections.file(source), {})
    task.pipeline.obscure(data)
    if table := table_named(task, task.element, task.connections.database(target), name):
        task.pipeline.write(data, table, {})


# Readers by the tag of a task's data, which unlike its ExecutableType is the same in every release.
READERS: dict[str, Callable[[Task, Element], None]] = {
    "pipeline": _data_flow,
    "SqlTaskData": _execute_sql,
    "BulkInsertTaskData": _bulk_insert,
}
