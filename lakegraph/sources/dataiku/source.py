"""Dataiku's projects as flows, and their recipes as jobs."""

from collections.abc import Iterator
from datetime import UTC, datetime

from lakegraph.model.errors import BadInput
from lakegraph.runtime.http import WebApi
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.dataiku.documents import Instance, Unreadable, users
from lakegraph.sources.dataiku.folders import Folders
from lakegraph.sources.dataiku.jobs import job_records
from lakegraph.sources.dataiku.nodes import Nodes
from lakegraph.sources.dataiku.objects import object_records
from lakegraph.sources.dataiku.refs import Projects
from lakegraph.sources.dataiku.server import API_PATH, Server
from lakegraph.sources.dataiku.settings import PLATFORM, DataikuSettings
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import FlowDefinition, FlowName, Record, Snapshot

WITHHELD = "It is not there, or may not be read. Check projects, and the key's permissions."


def read(settings: DataikuSettings, context: ReadContext) -> Iterator[Record | Problem]:
    if settings.url and settings.api_key:
        url, login = settings.url.rstrip("/") + API_PATH, (settings.api_key.get_secret_value(), "")
        with WebApi("Dataiku", url, settings, context.limits, auth=login) as api:
            yield from _instance(Server(api), settings, context)
        yield Snapshot()
    elif path := settings.path:
        try:
            yield from _instance(
                Folders(path, settings.project_key, settings.files(context.limits)),
                settings,
                context,
            )
        except BadInput as error:
            yield Problem(str(path), error.message)
        except Unreadable as error:
            yield error.problem._replace(part=None)
        except OSError as error:
            yield Problem(str(error.filename or path), f"It cannot be read: {error.strerror}.")
        yield Snapshot(covers=part_of(path))


def _instance(
    instance: Instance, settings: DataikuSettings, context: ReadContext
) -> Iterator[Record | Problem]:
    projects, at = Projects(instance, settings), datetime.now(UTC)
    if not (keys := dict.fromkeys(settings.projects or instance.project_keys)):
        yield Problem("Dataiku", "It lists no project. Check the key's permissions.")
    for key in keys:
        nodes = projects.get(key)
        if not isinstance(nodes, Nodes):
            yield nodes or Problem(f"Project {key}", WITHHELD, part=key if settings.url else None)
            continue
        flow = _flow(nodes, settings, at)
        yield flow
        yield from nodes.project.problems
        yield from object_records(nodes, context, at)
        for recipe in instance.recipes(flow.name):
            if isinstance(recipe, Problem):
                yield recipe
                continue
            try:
                yield from job_records(recipe, flow.name, projects, nodes, context, at)
            except Unreadable as error:
                yield error.problem


def _flow(nodes: Nodes, settings: DataikuSettings, at: datetime) -> FlowDefinition:
    document = nodes.project.document
    return FlowDefinition(
        FlowName(PLATFORM, document.name, settings.instance_name),
        at,
        title=loose.title(document.body.get("name")) or document.name,
        description=document.description,
        tags=document.tags,
        owners=users(document.body.get("ownerLogin") or document.body.get("owner")),
        part=document.part,
    )


DATAIKU = SourceKind(kind="dataiku", settings=DataikuSettings, read=read)
