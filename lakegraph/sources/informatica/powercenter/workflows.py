"""Turns workflows into flows, and their sessions into jobs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lakegraph.model.errors import BadInput
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem
from lakegraph.sources.informatica.powercenter.locations import (
    Locations,
    load,
    look_up,
    qualify,
    read_source,
)
from lakegraph.sources.informatica.powercenter.mappings import (
    LOOKUP,
    QUALIFIER,
    SOURCE,
    TARGET,
    MappingExpander,
    transform,
)
from lakegraph.sources.informatica.powercenter.repository import (
    Definition,
    Repository,
    Session,
    word,
)
from lakegraph.sources.informatica.settings import PLATFORM
from lakegraph.sources.informatica.syntax import POWERCENTER_SYNTAX, Parameters
from lakegraph.sources.informatica.tracing import JobBuilder, StepPath, Trace
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import FlowDefinition, FlowName, JobDefinition, JobName, Record

MAX_TASKS = 10_000
MAX_WORKLET_DEPTH = 20
_READS_AND_WRITES = {SOURCE: read_source, QUALIFIER: qualify, LOOKUP: look_up, TARGET: load}


class _Task(NamedTuple):
    # The names of the worklets that the task is in, then its own name.
    path: StepPath
    instance: Definition
    definition: Definition | None
    is_enabled: bool


class Workflows:
    """Builds records for a repository's workflows, and for sessions and mappings outside any."""

    def __init__(self, repository: Repository, jobs: JobBuilder) -> None:
        self._repository = repository
        self._jobs = jobs
        # The keys of the sessions that a workflow holds, and of the mappings that a session runs.
        self._used: set[tuple[str, ...]] = set()

    def records(self) -> Iterator[Record | Problem]:
        for workflow, *copies in self._repository.all("WORKFLOW"):
            yield from self._workflow(workflow)
            for copy in copies:
                cause = "An earlier file has this workflow too, and only that is read."
                yield Problem(copy.place, cause, is_minor=True)
        for tag in ("SESSION", "MAPPING"):
            for lone, *_ in self._repository.all(tag):
                if lone.key not in self._used:
                    name = JobName(_flow_name(lone, tag.lower()), lone.name)
                    mapping = lone if tag == "MAPPING" else self._mapping(lone)
                    layers = [] if tag == "MAPPING" else [lone.element]
                    yield from self._job(name, lone, layers, mapping)

    def _workflow(self, workflow: Definition) -> Iterator[Record | Problem]:
        name, part = _flow_name(workflow), part_of(workflow.folder.file)
        try:
            tasks = self._tasks(workflow)
        except BadInput as error:
            yield Problem(workflow.place, error.message, part)
            return
        yield FlowDefinition(
            name,
            self._jobs.at,
            coerce.title(workflow.name) or name.id,
            description=coerce.text(workflow.element.get("DESCRIPTION")),
            schedule=_schedule(workflow.element),
            part=part,
        )
        for path, instance, session, is_enabled in tasks:
            if not session:
                cause = "This task is defined in none of the files."
                yield Problem(instance.place, cause, part, is_minor=True)
                continue
            mapping = self._mapping(session)
            if is_enabled:
                layers = [session.element, instance.element]
                yield from self._job(JobName(name, ".".join(path)), instance, layers, mapping)

    def _tasks(self, workflow: Definition) -> list[_Task]:
        """Return a workflow's sessions, and any worklets whose definitions are missing."""
        found, waiting, count = [], [_Task((), workflow, workflow, True)], 0
        while waiting:
            task = waiting.pop()
            if not task.definition or task.definition.element.tag == "SESSION":
                found.append(task)
                continue
            inner = list(self._tasks_in(task, task.definition))
            waiting += reversed(inner)
            count += len(inner)
            if count > MAX_TASKS or len(task.path) > MAX_WORKLET_DEPTH:
                raise BadInput("The workflow has too many tasks, or its worklets form a loop.")
        return found

    def _tasks_in(self, holder: _Task, definition: Definition) -> Iterator[_Task]:
        folder = definition.folder
        local = {(each.tag, word(each, "NAME")): each for each in definition.element}
        for instance in definition.element.iterfind("TASKINSTANCE"):
            tag, name = word(instance, "TASKTYPE").upper(), word(instance, "TASKNAME")
            if tag not in ("SESSION", "WORKLET"):
                continue
            task: Definition | None
            if word(instance, "REUSABLE") != "yes" and (tag, name) in local:
                task = Definition(local[tag, name], folder)
            elif task := self._repository.find(folder, tag, name):
                self._used.add(task.key)
            is_enabled = holder.is_enabled and word(instance, "ISENABLED") != "no"
            path = (*holder.path, instance.get("NAME", ""))
            yield _Task(path, Definition(instance, holder.instance.folder), task, is_enabled)

    def _mapping(self, session: Definition) -> Definition | None:
        name = session.element.get("MAPPINGNAME", "")
        if mapping := self._repository.find(session.folder, "MAPPING", name):
            self._used.add(mapping.key)
        return mapping

    def _job(
        self, name: JobName, task: Definition, layers: list[Element], mapping: Definition | None
    ) -> Iterable[Record | Problem]:
        part = part_of(task.folder.file)
        if not mapping or not task.name.strip():
            cause = "This has no name, or its mapping is in none of the files."
            return [Problem(task.place, cause, part, is_minor=True)]
        title = coerce.title(task.name) or ""
        text = coerce.first_text(
            (each.attrib for each in (*layers, mapping.element)), "DESCRIPTION"
        )
        job = JobDefinition(name, self._jobs.at, title, description=text, part=part)
        walk = partial(self._trace, name, layers, mapping)
        return self._jobs.records(job, task.place, walk, is_lone=task.element.tag != "TASKINSTANCE")

    def _trace(self, name: JobName, layers: list[Element], mapping: Definition) -> Trace:
        parameters = Parameters(POWERCENTER_SYNTAX, self._jobs.settings.values)
        trace = Trace(self._jobs.context, parameters)
        session = Session(layers, name.flow.id, self._jobs.settings.connections, parameters)
        instances = MappingExpander(self._repository, session, trace).instances(mapping)
        locations = Locations(instances, session, trace)
        for instance in instances:
            if instance.kind in _READS_AND_WRITES:
                _READS_AND_WRITES[instance.kind](instance, locations, trace)
            else:
                transform(instance, trace)
            if session.differs_by_partition(instance.step):
                trace.mark_unknown(
                    instance.step, "reads differently in each partition, and one is traced"
                )
        return trace


def _flow_name(defined: Definition, *kind: str) -> FlowName:
    folder = defined.folder
    return FlowName(PLATFORM, ".".join((folder.name, *kind, defined.name)), folder.repository)


def _schedule(workflow: Element) -> str | None:
    if (every := workflow.find("SCHEDULER//RECURRING")) is None:
        return None
    counts = {unit: word(every, f"{unit.upper()}S") for unit in ("day", "hour", "minute")}
    parts = [f"{n} {unit}{'' if n == '1' else 's'}" for unit, n in counts.items() if n.strip("0")]
    return f"every {' '.join(parts)}" if parts else None
