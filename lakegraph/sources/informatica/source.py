"""The `informatica` source: reads PowerCenter's XML, IICS's packages, or IICS itself."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lakegraph.model.batches import batched
from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import ZIP_MAGIC, Files
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.informatica.iics.assets import MANIFEST, MAPPING, MAPPLET, TASK, Assets
from lakegraph.sources.informatica.iics.client import TOOL, IicsClient
from lakegraph.sources.informatica.iics.tasks import Tasks
from lakegraph.sources.informatica.powercenter.repository import ROOT, Repository
from lakegraph.sources.informatica.powercenter.workflows import Workflows
from lakegraph.sources.informatica.settings import InformaticaSettings
from lakegraph.sources.informatica.tracing import JobBuilder
from lakegraph.sources.problems import (
    cap_problems,
    file_problem,
    line_problem,
    part_of,
    read_files,
    without_part,
)
from lakegraph.sources.records import JobDefinition, Record, Snapshot
from lakegraph.sources.xml_tree import read_xml

# The root of the taskflows and processes that an unpacked package has.
_IICS_XML = "getResponse"

BATCH_SIZE = 200
# The templates that Informatica ships, which cannot be exported.
_BUNDLES = "Add-On Bundles/"


def read(settings: InformaticaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    if not (path := settings.path):
        yield from _read_server(settings, context)
        return
    repository, assets = Repository(), Assets(settings.files(context.limits))
    load = partial(_load, repository, assets)
    problems = list(read_files(path, [".xml", ".zip", MANIFEST], load))
    # One file defines what another uses, so a file that fails must retire nothing.
    yield from (each if each.is_minor else without_part(each) for each in problems)
    is_damaged = not all(each.is_minor for each in problems)
    # A first sync loads what it can. A later one has something better to leave in place.
    keeps_stored = is_damaged and bool(context.stored_parts())
    jobs = JobBuilder(
        settings, context, may_lack_tasks=is_damaged, may_lack_definitions=keeps_stored
    )
    items = [
        *Workflows(repository, jobs).records(),
        *Tasks(assets, replace(jobs, may_lack_tasks=keeps_stored)).records(),
    ]
    yield from items
    if not any(isinstance(each, JobDefinition) for each in items):
        yield file_problem(path, "No mapping or task was read.", is_minor=True)
    yield Snapshot(covers=part_of(path))


def _load(repository: Repository, assets: Assets, file: Path) -> Iterator[Problem]:
    data = assets.reader.read_bytes(file)
    if data.startswith(ZIP_MAGIC) or file.suffix.lower() == ".zip":
        yield from cap_problems(file, assets.add_zip(data, part_of(file)), "Assets refused")
    elif file.name.lower() == MANIFEST:
        assets.add_manifest(data)
    elif (root := read_xml(data, assets.reader)).tag.upper() == ROOT:
        repository.add(root, file)
    elif root.tag != _IICS_XML:
        cause = f"This is no PowerCenter export, whose root is {ROOT}."
        yield line_problem(file, root.line, cause, is_minor=True)


def _read_server(settings: InformaticaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    """Read an organization. Only an export says what a mapping does, so every asset is exported."""
    assets = Assets(Files(context.limits))
    with ExitStack() as stack:
        client = IicsClient(settings, context.limits, stack)
        kinds = {
            each.text("id"): kind
            for kind in (MAPPING, MAPPLET, TASK)
            for each in client.objects(kind)
            if not each.text("path").lstrip("/").startswith(_BUNDLES)
        }
        connections = client.connections()
        for package in _packages(client, list(kinds), time.monotonic() + settings.export_seconds):
            # An asset that cannot be read is reported below, by its id.
            with suppress(BadInput):
                list(assets.add_zip(package, TOOL))
    for asset in assets.identified():
        asset.part = asset.guid
        asset.place = f"{TOOL} asset {asset.guid}"
    unread = kinds.keys() - {each.guid for each in assets.found}
    for guid in sorted(unread):
        # Any job may owe some of its edges to a mapplet.
        part = None if kinds[guid] == MAPPLET else guid
        yield Problem(f"{TOOL} asset {guid}", "Its export failed, or cannot be read.", part)
    lost = {kinds[guid] for guid in unread}
    jobs = JobBuilder(settings, context, TASK in lost, may_lack_definitions=MAPPLET in lost)
    yield from Tasks(assets, jobs, connections).records(unread)
    yield Snapshot()


def _packages(client: IicsClient, ids: list[str], deadline: float) -> Iterator[bytes]:
    batches = list(batched(ids, BATCH_SIZE))
    while batches:
        batch = batches.pop()
        if (package := client.export(batch, deadline)) is not None:
            yield package
        elif half := len(batch) // 2:
            # One asset can fail a whole job.
            batches += [batch[:half], batch[half:]]


INFORMATICA = SourceKind(
    kind="informatica",
    settings=InformaticaSettings,
    read=read,
    reads_only_files=lambda settings: settings.path is not None,
)
