"""Integration Services packages, with the connections and parameters of their projects."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.runtime.files import files_under
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import file_problem, part_of, with_few_problems
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.ssis.elements import is_encrypted
from lakegraph.sources.ssis.package import Package
from lakegraph.sources.ssis.project import Project, read_project, refusal
from lakegraph.sources.ssis.settings import PLATFORM, SsisSettings
from lakegraph.sources.xml_tree import read_xml


def read(settings: SsisSettings, context: ReadContext) -> Iterator[Record | Problem]:
    try:
        files = [
            f for f in files_under(settings.path, [".dtsx"]) if not _is_built(f, settings.path)
        ]
    except BadInput as error:
        yield file_problem(settings.path, error.message)
        return
    for folder, packages in grouped(files, lambda file: file.parent).items():
        project = read_project(folder, settings.files(context.limits))
        yield from project.problems
        for file in packages:
            try:
                yield from with_few_problems(file, _read_package(file, project, settings, context))
            except (BadInput, LimitExceeded) as error:
                yield refusal(file, error)
    yield Snapshot(covers=part_of(settings.path))


def _read_package(
    file: Path, project: Project, settings: SsisSettings, context: ReadContext
) -> list[Record | Problem]:
    """A list, so that a package which fails halfway gives nothing."""
    root = read_xml(file, settings.files(context.limits))
    if is_encrypted(root):
        cause = "It is encrypted. Save it with a ProtectionLevel that hides only sensitive data."
        return [file_problem(file, cause, is_minor=True)]
    if root.tag == "ConnectionManager":
        cause = "It names no table. A .conmgr file is read with the packages beside it."
        return [file_problem(file, cause, is_minor=True)]
    if root.tag != "Executable":
        raise BadInput("This is not an SSIS package.")
    return list(Package(file, root, project, settings, context, datetime.now(UTC)).records())


def _is_built(file: Path, root: Path) -> bool:
    """Visual Studio copies each package into the project's `bin` and `obj` folders."""
    return any(
        folder.name.lower() in ("bin", "obj") and any(folder.parent.glob("*.dtproj"))
        for folder in file.parents
        if root in folder.parents
    )


SSIS = SourceKind(kind=PLATFORM, settings=SsisSettings, read=read)
