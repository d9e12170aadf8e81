"""GoldenGate's parameter files."""

from collections.abc import Iterator
from datetime import UTC, datetime

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.runtime.files import files_under
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.ogg.gaps import Gaps
from lakegraph.sources.ogg.processes import read_process
from lakegraph.sources.ogg.replication import Replication
from lakegraph.sources.ogg.settings import OggSettings
from lakegraph.sources.problems import file_problem, part_of, with_few_problems
from lakegraph.sources.records import Checkpoint, Record, Snapshot


def read(settings: OggSettings, context: ReadContext) -> Iterator[Record | Problem]:
    for item in _read(settings, context):
        # One file's tables fill in another's wildcards, so a file that fails must retire nothing.
        yield item._replace(part=None) if isinstance(item, Problem) else item


def _read(settings: OggSettings, context: ReadContext) -> Iterator[Record | Problem]:
    try:
        files = files_under(settings.path, [".prm"])
    except BadInput as error:
        yield file_problem(settings.path, error.message)
        return
    processes, gaps = [], []
    for file in files:
        try:
            processes.append(process := read_process(file, settings.files(context.limits)))
        except (BadInput, LimitExceeded) as error:
            yield file_problem(file, error.message)
            renamed = part_of(file) in (context.checkpoint or ())
            gaps.append(Gaps(maps=True, tables=True, renames=renamed))
            continue
        gaps += process.gaps
        yield from with_few_problems(file, process.problems, "Statements refused")
        if not process.statements and not process.problems:
            yield file_problem(file, "It names no table.", is_minor=True)
    replication = Replication(settings, context, datetime.now(UTC), Gaps.of_all(gaps))
    yield from replication.records(processes)
    # The next reading cannot tell this of a file that it cannot open.
    if renaming := [part_of(process.file) for process in processes if process.renames]:
        yield Checkpoint(renaming)
    yield Snapshot(covers=part_of(settings.path))


OGG = SourceKind(kind="ogg", settings=OggSettings, read=read)
