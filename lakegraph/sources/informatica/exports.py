"""Reads exported files: PowerCenter's XML, and IICS's packages, whole or unpacked."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.runtime.archives import ZIP_MAGIC
from lakegraph.runtime.files import Files, files_under
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.informatica.gaps import Gaps
from lakegraph.sources.informatica.iics.assets import MANIFEST, Assets
from lakegraph.sources.informatica.iics.tasks import Tasks
from lakegraph.sources.informatica.jobs import Jobs
from lakegraph.sources.informatica.powercenter.repository import ROOT, Repository
from lakegraph.sources.informatica.powercenter.workflows import Workflows
from lakegraph.sources.informatica.settings import InformaticaSettings
from lakegraph.sources.problems import file_problem, line_problem, part_of, with_few_problems
from lakegraph.sources.records import JobDefinition, Record, Snapshot
from lakegraph.sources.xml_tree import Malformed, xml_in

# The root of the taskflows and processes that an unpacked package has.
_IICS_XML = "getResponse"


def read_exports(
    path: Path, settings: InformaticaSettings, context: ReadContext
) -> Iterator[Record | Problem]:
    try:
        files = files_under(path, [".xml", ".zip", MANIFEST])
    except BadInput as error:
        yield Problem(str(path), error.message)
        return
    reader = settings.files(context.limits)
    repository, assets, jobs = Repository(), Assets(reader), Jobs()
    is_damaged = False
    for file in files:
        problems = _load(file, repository, assets, reader)
        for problem in with_few_problems(file, problems, "Assets refused"):
            # One file defines what another uses, so a file that fails must retire nothing.
            if isinstance(problem, Problem):
                is_damaged |= not problem.is_minor
                yield problem if problem.is_minor else problem._replace(part=None)
    # A first reading loads what it can. A later one has something better to leave in place.
    holds_back = is_damaged and bool(context.stored_parts())
    has_jobs = False
    for item in chain(
        Workflows(repository, settings, context, jobs, Gaps(is_damaged, holds_back)).records(),
        Tasks(assets, settings, context, jobs, Gaps(holds_back, holds_back)).records(),
    ):
        has_jobs = has_jobs or isinstance(item, JobDefinition)
        yield item
    if not has_jobs:
        yield file_problem(path, "No mapping or task was read.", is_minor=True)
    yield Snapshot(covers=part_of(path))


def _load(file: Path, repository: Repository, assets: Assets, reader: Files) -> Iterator[Problem]:
    try:
        data = reader.read_bytes(file)
        if data.startswith(ZIP_MAGIC) or file.suffix.lower() == ".zip":
            for place, refusal in assets.add_zip(data, part_of(file), part_of(file)):
                yield Problem(place, refusal.message)
        elif file.name.lower() == MANIFEST:
            assets.add_manifest(data)
        elif (root := xml_in(data, reader)).tag.upper() == ROOT:
            repository.add(root, file)
        elif root.tag != _IICS_XML:
            cause = f"This is no PowerCenter export, whose root is {ROOT}."
            yield line_problem(file, root.line, cause, is_minor=True)
    except Malformed as error:
        yield line_problem(file, error.line, error.message)
    except (BadInput, LimitExceeded) as error:
        yield file_problem(file, error.message)
