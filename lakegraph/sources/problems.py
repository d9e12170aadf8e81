"""Turns the failures of single files and requests into problems, and caps how many are shown."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import files_under
from lakegraph.runtime.http import HttpError
from lakegraph.sources.contract import Problem
from lakegraph.sources.uploads import lasting_name

T = TypeVar("T")

PROBLEMS_SHOWN = 20


class Malformed(BadInput):
    """A file is invalid at this line, which is 0 if it is unknown."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def read_files(
    path: Path, suffixes: Collection[str], read_file: Callable[[Path], Iterable[T]]
) -> Generator[T | Problem, None, bool]:
    """Read each file under a path, and return whether any was found. One that fails is skipped."""
    try:
        files = files_under(path, suffixes)
    except BadInput as error:
        yield Problem(str(path), error.message)
        return False
    for file in files:
        try:
            yield from read_file(file)
        except (BadInput, LimitExceeded) as error:
            yield error_problem(file, error)
    return True


def part_of(path: Path) -> str:
    return made_storable(lasting_name(path))


def path_in(root: Path, file: Path) -> str:
    """Name a file relative to the source's `root`, since callers must not learn its folders."""
    return file.name if file == root else file.relative_to(root).as_posix()


def place_in(root: Path, file: Path, line: int) -> str:
    return f"{path_in(root, file)}, line {line}"


def file_problem(file: Path, cause: str, *, is_minor: bool = False) -> Problem:
    return Problem(str(file), cause, part=part_of(file), is_minor=is_minor)


def line_problem(file: Path, line: int, cause: str, *, is_minor: bool = False) -> Problem:
    return Problem(f"{file}, line {line}", cause, part=part_of(file), is_minor=is_minor)


def error_problem(file: Path, error: LakegraphError) -> Problem:
    if isinstance(error, Malformed):
        return line_problem(file, error.line, error.message)
    return file_problem(file, error.message)


def without_part(item: T) -> T | Problem:
    """Clear a problem's part, so that a failure retires nothing in any part."""
    return item._replace(part=None) if isinstance(item, Problem) else item


@contextmanager
def suppress_status(*statuses: int) -> Iterator[None]:
    """Ignore an HTTP error that has one of these statuses."""
    try:
        yield
    except HttpError as error:
        if error.status not in statuses:
            raise


def tally(count: int) -> str:
    return f"{count:,} in all, of which the first {PROBLEMS_SHOWN} are listed."


def cap_problems(
    file: Path, items: Iterable[T], refused: str = "Rows refused"
) -> Iterator[T | Problem]:
    """Pass records through, but replace problems beyond `PROBLEMS_SHOWN` with a count.

    Minor problems are counted separately, so that they cannot crowd out the others.
    """
    counts = {False: 0, True: 0}
    for item in items:
        if isinstance(item, Problem):
            counts[item.is_minor] += 1
            if counts[item.is_minor] > PROBLEMS_SHOWN:
                continue
        yield item
    for is_minor, count in counts.items():
        if count > PROBLEMS_SHOWN:
            what = "Warnings" if is_minor else refused
            yield file_problem(file, f"{what}: {tally(count)}", is_minor=is_minor)
