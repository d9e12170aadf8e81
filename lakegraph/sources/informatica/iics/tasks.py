"""Builds a job for each mapping task, and for each mapping that no task runs."""

from collections.abc import Collection, Iterable, Iterator

from lakegraph.model.errors import BadInput
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.informatica.connections import PLATFORM
from lakegraph.sources.informatica.gaps import Gaps, held_back
from lakegraph.sources.informatica.iics.assets import (
    CONNECTION,
    MAPPING,
    MAPPLET,
    TASK,
    Asset,
    Assets,
    guid_in,
)
from lakegraph.sources.informatica.iics.connections import Connections
from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.iics.mappings import MappingTracer
from lakegraph.sources.informatica.jobs import Jobs
from lakegraph.sources.informatica.parameters import IICS_SYNTAX, Parameters, key_of
from lakegraph.sources.informatica.settings import InformaticaSettings
from lakegraph.sources.informatica.tracing import Trace
from lakegraph.sources.records import FlowName, JobDefinition, JobName, Record


class Tasks:
    """Turns the tasks and mappings among IICS assets into job records."""

    def __init__(
        self,
        assets: Assets,
        settings: InformaticaSettings,
        context: ReadContext,
        jobs: Jobs,
        gaps: Gaps,
        connections: Iterable[tuple[str, Node]] = (),
    ) -> None:
        self._settings = settings
        self._context = context
        self._jobs = jobs
        self._gaps = gaps
        self._assets = assets.identified()
        exported = [(each.guid, each.head) for each in self._of(CONNECTION)]
        self._connections = Connections(
            [*exported, *connections], assets.connection_names, settings.connections
        )
        self._mapplets = {e.guid: e.design for e in self._of(MAPPLET) if e.guid and e.design}

    def records(self, unread: Collection[str] = ()) -> Iterator[Record | Problem]:
        """Yield the jobs. `unread` holds the ids of assets that exist but could not be read."""
        mappings = {each.guid: each for each in self._of(MAPPING) if each.guid}
        run = {guid_in(task.head.text("mappingId")) for task in self._of(TASK)} - {""}
        for task in self._of(TASK):
            if (guid := guid_in(task.head.text("mappingId"))) in unread:
                yield Problem(task.place, "Its mapping could not be read.", task.part)
            else:
                yield from self._job(task, task.head, mappings.get(guid))
        for mapping in self._of(MAPPING):
            if mapping.guid in run:
                continue
            if self._gaps.runners:
                yield held_back(mapping.place, mapping.part)
            else:
                yield from self._job(mapping, Node(None), mapping)

    def _of(self, kind: str) -> list[Asset]:
        """Return the assets of a kind. One that several packages hold is read from the first."""
        found: dict[object, Asset] = {}
        for each in self._assets:
            if each.kind == kind:
                found.setdefault(each.guid if kind == CONNECTION else _name_of(each), each)
        return list(found.values())

    def _job(self, own: Asset, task: Node, mapping: Asset | None) -> Iterator[Record | Problem]:
        trace = Trace(self._context, Parameters(IICS_SYNTAX, self._values(task)))
        walk = MappingTracer(trace, task, self._connections, self._mapplets)
        try:
            if mapping and mapping.design:
                walk.through(mapping.design)
            else:
                walk.without_design()
        except BadInput as error:
            yield Problem(own.place, error.message, own.part)
            return
        if self._gaps.bear_on(trace) or (self._gaps.definitions and not mapping):
            yield held_back(own.place, own.part)
            return
        description = own.head.text("description") or (mapping and mapping.head.text("description"))
        job = JobDefinition(
            _name_of(own),
            self._jobs.at,
            loose.title(own.name) or "",
            description=description or None,
            part=own.part,
        )
        yield from self._jobs.records(job, trace, own.place)

    def _values(self, task: Node) -> dict[str, str]:
        """Return a task's parameter values.

        The source's settings take the place of the parameter file, so they override the task's own
        values.
        """
        given = [(each.name, each.text("text")) for each in task.all("parameters")]
        given += [
            (each.name, each.text("currentValue") or each.text("initialValue"))
            for each in task.all("inOutParameters")
        ]
        return {key_of(name): value for name, value in given if value} | self._settings.values


def _name_of(asset: Asset) -> JobName:
    name = "/".join(filter(None, (asset.folder, f"{asset.name}.{asset.kind}")))
    return JobName(FlowName(PLATFORM, name, asset.organization or "iics"), asset.name)
