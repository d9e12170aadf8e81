"""Collects what one file's reader finds: its edits, its bad rows, and what it must leave out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from lakegraph.model.bulk_edits import (
    DefinitionEdit,
    EditProblem,
    EditSet,
    EditTarget,
    EntityEdit,
    Place,
    ref_named,
)
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paths import qualified_name
from lakegraph.model.text import made_storable
from lakegraph.sources.problems import Malformed

LISTED_OMISSIONS = 50


@dataclass
class Collector:
    _edits: EditSet
    _file: str
    # The path that names in the file are relative to.
    within: Sequence[str]
    _limits: Limits
    _left_out: Counter[str] = field(default_factory=Counter)

    def for_part(self, title: str) -> "Collector":
        """Return the collector of one sheet of a workbook."""
        return replace(self, _file=f"{self._file} [{made_storable(title)}]", _left_out=Counter())

    def place(self, line: int) -> Place:
        return Place(self._file, line)

    def name(self, text: str) -> str:
        """Return the whole name of what the file calls `text`."""
        is_relative = self.within and not ref_named(text).urn
        return f"{qualified_name(self.within)}.{text}" if is_relative else text

    def new_edit(self, line: int, name: str, column: Sequence[str] = ()) -> EntityEdit:
        return EntityEdit(self.place(line), EditTarget(ref_named(name), tuple(column)))

    def add(self, edit: EntityEdit | DefinitionEdit) -> None:
        if isinstance(edit, EntityEdit):
            self._edits.entities.append(edit)
        else:
            self._edits.definitions.append(edit)
        self._check_count()

    def note(self, text: str, line: int = 0) -> None:
        self._edits.notes.append(f"{self.place(line)}: {made_storable(text)}")

    def leave_out(self, what: Iterable[str]) -> None:
        """Count things that cannot be carried over, for `note_omissions`."""
        self._left_out.update(each[:100] for each in what)

    def note_omissions(self) -> None:
        if counts := sorted(self._left_out.items()):
            listed = [f"{what} ({count:,})" for what, count in counts[:LISTED_OMISSIONS]]
            more = [f"{len(counts) - len(listed):,} more"] * (len(counts) > len(listed))
            self.note(f"Not carried over: {', '.join(listed + more)}.")
        self._left_out.clear()

    @contextmanager
    def reporting(self, line: int) -> Iterator[None]:
        """Turn what is wrong with one row, or with the file at line 0, into a problem."""
        try:
            yield
        except BadInput as error:
            line = (error.line if isinstance(error, Malformed) else 0) or line
            self._edits.problems.append(EditProblem.of(self.place(line), error))
        except ValidationError as error:
            self._edits.problems.append(EditProblem(self.place(line), _explained(error)))
        self._check_count()

    def _check_count(self) -> None:
        count = len(self._edits.entities) + len(self._edits.definitions) + len(self._edits.problems)
        self._limits.check("apply_rows", count, "The number of rows")


def _explained(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    key = made_storable(".".join(map(str, first["loc"])))[:200]
    causes = {"extra_forbidden": "is not a known key", "missing": "is missing"}
    if cause := causes.get(first["type"]):
        return f"`{key}` {cause}."
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "model_type":
        message = "It must have keys and values"
    return f"`{key}`: {message}." if key else f"{message}."
