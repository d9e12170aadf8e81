"""The `ssis` source: a package becomes a flow, and each task that moves data becomes a job."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import CodeLocation, Confidence
from lakegraph.runtime.files import entries_of
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import (
    cap_problems,
    file_problem,
    line_problem,
    part_of,
    read_files,
    without_part,
)
from lakegraph.sources.records import (
    DatasetRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    Query,
    Record,
    Snapshot,
)
from lakegraph.sources.ssis.adapters import ADAPTERS, command, lookup
from lakegraph.sources.ssis.components import Component, DataFlowPaths, id_of, kind_of
from lakegraph.sources.ssis.connections import Connections
from lakegraph.sources.ssis.expressions import VariableScope
from lakegraph.sources.ssis.project import (
    PLATFORM,
    Project,
    SsisSettings,
    expressions_of,
    is_set,
    members,
    read_project,
    value_of,
)
from lakegraph.sources.ssis.statements import PROCEDURE, Task, add_writes, read_script, table_named
from lakegraph.sources.ssis.transformations import TRANSFORMATIONS
from lakegraph.sources.table_names import is_column_name
from lakegraph.sources.xml_tree import line_of, read_xml

_DEFAULT_DESCRIPTIONS = ("Data Flow Task", "Execute SQL Task", "Bulk Insert Task")
_MAX_TASK_NAME = 255

_COMPONENTS = ADAPTERS | TRANSFORMATIONS | {"lookup": lookup, "oledbcommand": command}


def read(settings: SsisSettings, context: ReadContext) -> Iterator[Record | Problem]:
    reader, projects = settings.files(context.limits), dict[Path, Project]()

    def read_file(file: Path) -> Iterator[Record | Problem]:
        if _is_built(file, settings.path):
            return
        if not (project := projects.get(folder := file.parent)):
            project = projects[folder] = read_project(folder, settings.connections, reader)
            yield from project.problems
        root = read_xml(reader.read_bytes(file), reader)
        if cause := _reason_to_skip(root):
            yield file_problem(file, cause, is_minor=True)
            return
        # The records are listed first, so that a package which fails halfway gives nothing.
        yield from cap_problems(
            file, [*PackageReader(file, root, project, settings, context).records()]
        )

    if (yield from read_files(settings.path, [".dtsx"], read_file)):
        yield Snapshot(covers=part_of(settings.path))


def _reason_to_skip(root: Element) -> str | None:
    wraps_cipher = root.tag == "EncryptedData" or root.find("EncryptedData") is not None
    if wraps_cipher or is_set(root, "Encrypted"):
        return "It is encrypted. Save it with a ProtectionLevel that hides only sensitive data."
    if root.tag == "ConnectionManager":
        return "It names no table. A .conmgr file is read with the packages beside it."
    if root.tag != "Executable":
        raise BadInput("This is not an SSIS package.")
    return None


def _is_built(file: Path, root: Path) -> bool:
    """Check whether a package is a copy that Visual Studio put in `bin` or `obj`."""
    return any(
        folder.name.lower() in ("bin", "obj")
        and any(each.suffix == ".dtproj" for each in entries_of(folder.parent))
        for folder in file.parents
        if root in folder.parents
    )


class PackageReader:
    def __init__(
        self, file: Path, root: Element, project: Project, ssis: SsisSettings, context: ReadContext
    ) -> None:
        self._file, self._root, self._context, self._at = file, root, context, datetime.now(UTC)
        self._path = Path(file.name) if file == ssis.path else file.relative_to(ssis.path)
        # A package then has one id, whether its file, its project or its solution is read.
        folder = self._path.parent.parts or filter(None, [project.name])
        package_id = part_of(Path(*folder, self._path.stem)).replace("\\", "/")
        self._name = FlowName(PLATFORM, package_id, ssis.cluster)
        self._scope = VariableScope.of_package(root, project.parameters)
        self._connections = Connections(root, package_id, project, self._scope, self._warn)
        self._warnings: set[tuple[int, str]] = set()
        self._paths_seen: Counter[str] = Counter()

    def records(self) -> Iterator[Record | Problem]:
        yield FlowDefinition(
            self._name,
            self._at,
            title=self._name.id.rpartition("/")[2],
            description=self._description(self._root),
            code=CodeLocation(None, None, part_of(self._path), None),
            part=part_of(self._file),
        )
        jobs = list(self._inside(self._root, self._scope, []))
        yield from jobs
        if not any(isinstance(each, DatasetRecord) for each in jobs):
            self._warn(self._root, "It names no table or file.")
        elif is_set(self._root, "EnableConfig"):
            for each in members(self._root, "Configuration"):
                self._warn(each, "A configuration may replace the saved values, which are used.")
        for line, cause in sorted(self._warnings):
            yield without_part(line_problem(self._file, line, cause, is_minor=True))

    def _inside(self, element: Element, scope: VariableScope, path: list[str]) -> Iterator[Record]:
        if is_set(element, "Disabled") and "disable" not in expressions_of(element):
            return
        for data in element.iterfind("ObjectData/*"):
            if read := READERS.get(data.tag):
                task = Task(element, scope, self._connections, self._context, self._warn)
                read(task, data)
                yield from self._job(task, path or ["Task"])
        children = list(members(element, "Executable"))
        if not is_set(element, "DisableEventHandlers"):
            children += members(element, "EventHandler")
        for child in children:
            name = value_of(child, "EventName") or value_of(child, "ObjectName") or "Task"
            inner = VariableScope(child, scope)
            yield from self._inside(child, inner, [*path, name[:_MAX_TASK_NAME]])

    def _job(self, task: Task, path: list[str]) -> Iterator[Record]:
        traced, part = task.pipeline.traced(), part_of(self._file)
        for name in sorted(traced.inputs | traced.outputs):
            known = dict.fromkeys(filter(is_column_name, task.columns.get(name, ())))
            columns = [Field(each, None) for each in known]
            yield DatasetRecord(name, self._at, columns=columns, has_all_columns=False, part=part)
        yield JobDefinition(
            self._job_name(path),
            self._at,
            title=path[-1],
            inputs=sorted(traced.inputs),
            outputs=sorted(traced.outputs),
            transfers=traced.transfers,
            unfed=sorted(traced.unfed),
            confidence=Confidence.PARSED if task.query else Confidence.DECLARED,
            query=task.query,
            untraced=task.untraced,
            definition=hashlib.sha256(tostring(task.element)).hexdigest(),
            description=self._description(task.element),
            part=part,
        )

    def _job_name(self, path: list[str]) -> JobName:
        self._paths_seen[text := "/".join(path)] += 1
        repeat = self._paths_seen[text]
        return JobName(self._name, text if repeat == 1 else f"{text} ({repeat})")

    def _description(self, element: Element) -> str | None:
        text = value_of(element, "Description").strip()
        return text if text and text not in _DEFAULT_DESCRIPTIONS else None

    def _warn(self, element: Element, cause: str) -> None:
        self._warnings.add((line_of(element), cause))


def _data_flow(task: Task, data: Element) -> None:
    paths = DataFlowPaths(data)
    for element in paths.components:
        component = Component(element, paths, task)
        for each in component.inputs:
            if (sender := paths.sender(id_of(each))) is not None:
                task.pipeline.follow(sender, element)
        for output in component.outputs:
            task.pipeline.follow(element, output)
        _COMPONENTS.get(kind_of(element), _unknown_component)(component)


def _unknown_component(component: Component) -> None:
    component.mark_incomplete(
        "What a script, or an unknown component, reads and writes is not known."
    )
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
    task.pipeline.mark_opaque(data)
    if table := table_named(task, task.element, task.connections.database(target), name):
        task.pipeline.write(data, table, {})


# Readers by the tag of a task's data, which unlike its ExecutableType is the same in every release.
READERS: dict[str, Callable[[Task, Element], None]] = {
    "pipeline": _data_flow,
    "SqlTaskData": _execute_sql,
    "BulkInsertTaskData": _bulk_insert,
}

SSIS = SourceKind(kind=PLATFORM, settings=SsisSettings, read=read, reads_only_files=lambda _: True)
