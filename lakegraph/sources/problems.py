"""Builds the problems that concern a single file, and caps how many are reported."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import Record

PROBLEMS_SHOWN = 20


def part_of(path: Path) -> str:
    return made_storable(str(path))


def place_in(root: Path, file: Path, line: int) -> str:
    """Describe a file and line for API callers, who must not learn the server's folders.

    `root` is the source's path.
    """
    return f"{file.name if file == root else file.relative_to(root).as_posix()}, line {line}"


def file_problem(file: Path, cause: str, *, is_minor: bool = False) -> Problem:
    return Problem(str(file), cause, part=part_of(file), is_minor=is_minor)


def line_problem(file: Path, line: int, cause: str, *, is_minor: bool = False) -> Problem:
    return Problem(f"{file}, line {line}", cause, part=part_of(file), is_minor=is_minor)


def tally(count: int) -> str:
    return f"{count:,} in all, of which the first {PROBLEMS_SHOWN} are listed."


def with_few_problems(
    file: Path, items: Iterable[Record | Problem], refused: str = "Rows refused"
) -> Iterator[Record | Problem]:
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
