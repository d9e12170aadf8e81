"""The command's output. Text is never read as markup, and lines are never wrapped."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from lakegraph.catalog.syncs import Progress

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def printable(text: str) -> str:
    """Escape a name, so that it cannot move the cursor or forge a line of the report."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def owner_names(owners: list[Mapping[str, str]]) -> str:
    return ", ".join(f"{'@' * (owner['kind'] == 'GROUP')}{owner['name']}" for owner in owners)


def start_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for name in ("lakegraph", "gateway"):
        logging.getLogger(name).setLevel(level)


@contextmanager
def progress_bar(name: str) -> Iterator["Progress"]:
    from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Bar(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(name, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
