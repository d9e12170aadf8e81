"""Turns one SSIS package into a flow, and its tasks into jobs."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from lakegraph.model.entities import Field
from lakegraph.model.lineage import CodeLocation, Confidence
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.problems import line_problem, part_of
from lakegraph.sources.records import (
    DatasetRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    Record,
)
from lakegraph.sources.ssis.connections import Connections
from lakegraph.sources.ssis.elements import expressions_of, is_set, members, value_of
from lakegraph.sources.ssis.project import Project
from lakegraph.sources.ssis.settings import PLATFORM, SsisSettings
from lakegraph.sources.ssis.task import Task
from lakegraph.sources.ssis.tasks import READERS
from lakegraph.sources.ssis.variables import VariableScope
from lakegraph.sources.table_names import is_column_name
from lakegraph.sources.xml_tree import line_of

_DEFAULT_DESCRIPTIONS = ("Data Flow Task", "Execute SQL Task", "Bulk Insert Task")
_MAX_NAME_CHARACTERS = 255


class Package:
    def __init__(
        self,
        file: Path,
        root: Element,
        project: Project,
        settings: SsisSettings,
        context: ReadContext,
        at: datetime,
    ) -> None:
        self._file, self._root, self._context, self._at = file, root, context, at
        self._path = Path(file.name) if file == settings.path else file.relative_to(settings.path)
        # A package then has one id, whether its file, its project or its solution is read.
        folder = self._path.parent.parts or filter(None, [project.name])
        package_id = part_of(Path(*folder, self._path.stem)).replace("\\", "/")
        self._name = FlowName(PLATFORM, package_id, settings.cluster)
        self._scope = VariableScope.of_package(root, project.parameters)
        self._connections = Connections(
            root, package_id, project, self._scope, settings.connections, self._warn
        )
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
        jobs = list(self._inside(self._root, self._scope, ()))
        yield from jobs
        if not any(isinstance(each, DatasetRecord) for each in jobs):
            self._warn(self._root, "It names no table or file.")
        elif is_set(self._root, "EnableConfig"):
            for each in members(self._root, "Configuration"):
                self._warn(each, "A configuration may replace the saved values, which are used.")
        for line, cause in sorted(self._warnings):
            yield line_problem(self._file, line, cause, is_minor=True)._replace(part=None)

    def _inside(
        self, element: Element, scope: VariableScope, path: tuple[str, ...]
    ) -> Iterator[Record]:
        if is_set(element, "Disabled") and "disable" not in expressions_of(element):
            return
        for data in element.iterfind("ObjectData/*"):
            if read := READERS.get(data.tag):
                task = Task(element, scope, self._connections, self._context, self._warn)
                read(task, data)
                yield from self._job(task, path or ("Task",))
        handlers = (
            [] if is_set(element, "DisableEventHandlers") else members(element, "EventHandler")
        )
        for child in (*members(element, "Executable"), *handlers):
            name = value_of(child, "EventName") or value_of(child, "ObjectName") or "Task"
            yield from self._inside(
                child, scope.inside(child), (*path, name[:_MAX_NAME_CHARACTERS])
            )

    def _job(self, task: Task, path: tuple[str, ...]) -> Iterator[Record]:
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

    def _job_name(self, path: tuple[str, ...]) -> JobName:
        self._paths_seen[text := "/".join(path)] += 1
        repeat = self._paths_seen[text]
        return JobName(self._name, text if repeat == 1 else f"{text} ({repeat})")

    def _description(self, element: Element) -> str | None:
        text = value_of(element, "Description").strip()
        return text if text and text not in _DEFAULT_DESCRIPTIONS else None

    def _warn(self, element: Element, cause: str) -> None:
        self._warnings.add((line_of(element), cause))
