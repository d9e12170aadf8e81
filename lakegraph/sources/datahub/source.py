"""DataHub, from its server or from the files that its `file` sink writes."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import Files, files_under
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.datahub.authority import authority
from lakegraph.sources.datahub.gms import Gms
from lakegraph.sources.datahub.names import Names, deployments_in
from lakegraph.sources.datahub.proposals import Replay
from lakegraph.sources.datahub.server import ServerReading
from lakegraph.sources.datahub.settings import DataHubSettings
from lakegraph.sources.datahub.translation import Translation
from lakegraph.sources.problems import file_problem, part_of, with_few_problems
from lakegraph.sources.records import Record, Snapshot


def read(settings: DataHubSettings, context: ReadContext) -> Iterator[Record | Problem]:
    names = Names(settings, engines=context.engine_schemes)
    if settings.path is None:
        with Gms(settings, context.limits) as gms:
            yield from ServerReading(gms, settings, names, context).records()
        return
    for item in _read_files(settings.path, names, settings.files(context.limits), context):
        # One entity's aspects can be in several files, so a file that fails must retire nothing.
        yield item._replace(part=None) if isinstance(item, Problem) else item


def _read_files(
    path: Path, names: Names, reader: Files, context: ReadContext
) -> Iterator[Record | Problem]:
    try:
        files = files_under(path, [".json", ".jsonl"])
    except BadInput as error:
        yield file_problem(path, error.message)
        return
    replay = Replay()
    for file in files:
        yield from with_few_problems(file, replay.read(file, reader), "Records refused")
    names = names.including(deployments_in(replay.entities.values(), names))
    # A damaged file can override what another says, or decide its names, so those stay as they are.
    held = {*context.stored_parts()} - replay.damaged if replay.damaged else set()
    loaded = [urn for urn, entity in replay.entities.items() if entity.part not in held]
    yield from Translation(replay.entities, names, datetime.now(UTC)).records(loaded)
    yield Snapshot(covers=part_of(path))


DATAHUB = SourceKind(kind="datahub", settings=DataHubSettings, read=read, authority=authority)
