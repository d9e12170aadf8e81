"""Reads an organization. Only an export says what a mapping does, so every asset is exported."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from lakegraph.model.batches import batched
from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.informatica.gaps import Gaps
from lakegraph.sources.informatica.iics.assets import MAPPING, MAPPLET, TASK, Assets
from lakegraph.sources.informatica.iics.client import TOOL, Client
from lakegraph.sources.informatica.iics.tasks import Tasks
from lakegraph.sources.informatica.jobs import Jobs
from lakegraph.sources.informatica.settings import InformaticaSettings
from lakegraph.sources.records import Record, Snapshot

BATCH_SIZE = 200
# The templates that Informatica ships, which cannot be exported.
_BUNDLES = "Add-On Bundles/"


def read_live(settings: InformaticaSettings, context: ReadContext) -> Iterator[Record | Problem]:
    assets = Assets(Files(context.limits))
    with ExitStack() as stack:
        client = Client(settings, context.limits, stack)
        kinds = {
            each.text("id"): kind
            for kind in (MAPPING, MAPPLET, TASK)
            for each in client.objects(kind)
            if not each.text("path").lstrip("/").startswith(_BUNDLES)
        }
        connections = [
            (each.text(key), each) for each in client.connections() for key in ("id", "federatedId")
        ]
        for package in _packages(client, list(kinds), time.monotonic() + settings.export_seconds):
            try:
                # What cannot be read is missed below, by its id.
                list(assets.add_zip(package, TOOL, ""))
            except BadInput:
                continue
    for asset in assets.identified():
        asset.part = asset.guid
        asset.place = f"{TOOL} asset {asset.guid}"
    unread = kinds.keys() - {each.guid for each in assets.found}
    for guid in sorted(unread):
        # Any job may owe some of its edges to a mapplet.
        part = None if kinds[guid] == MAPPLET else guid
        yield Problem(f"{TOOL} asset {guid}", "Its export failed, or cannot be read.", part)
    lost = {kinds[guid] for guid in unread}
    gaps = Gaps(runners=TASK in lost, definitions=MAPPLET in lost)
    yield from Tasks(assets, settings, context, Jobs(), gaps, connections).records(unread)
    yield Snapshot()


def _packages(client: Client, ids: list[str], deadline: float) -> Iterator[bytes]:
    batches = list(batched(ids, BATCH_SIZE))
    while batches:
        batch = batches.pop()
        if (package := client.export(batch, deadline)) is not None:
            yield package
        elif half := len(batch) // 2:
            # One asset can fail a whole job.
            batches += [batch[:half], batch[half:]]
