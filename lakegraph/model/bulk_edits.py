"""Edits in bulk, as files and the bulk mutation give them, and the report of applying them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from lakegraph.model.contracts import ContractPromise
from lakegraph.model.errors import BadInput, ErrorCode, LakegraphError
from lakegraph.model.paths import qualified_name
from lakegraph.model.quality import QualityRule
from lakegraph.model.urn import Ref
from lakegraph.model.vocabulary import Definition

LISTED_CANDIDATES = 10


class Clear(Enum):
    """The type of `CLEAR`, which removes a value. None leaves it as it is."""

    CLEAR = "clear"


CLEAR = Clear.CLEAR


class Place(NamedTuple):
    """Where an edit was given: a file and its line, or a position in a list."""

    file: str | None
    # 0 stands for the whole file.
    line: int

    def __str__(self) -> str:
        if self.file is None:
            return f"edits[{self.line}]"
        return f"{self.file}, line {self.line}" if self.line else self.file


class EditTarget(NamedTuple):
    """The entity that an edit names: a ref, and perhaps the path of a column inside it."""

    ref: Ref
    column: tuple[str, ...] = ()

    def __str__(self) -> str:
        ref = self.ref
        name = ref.name or ref.urn or ref.id or qualified_name(ref.path or ref.reported or ())
        return f"{name}.{qualified_name(self.column)}" if self.column else name


def ref_named(text: str) -> Ref:
    """Read a name as a file has it, which may be a URN."""
    return Ref(urn=text) if text.startswith("urn:li:") else Ref(name=text)


def additions_and_removals(added: Iterable[str], removed: Iterable[str]) -> dict[str, bool]:
    """Map each name to whether it is added. Raises if one is both added and removed."""
    wanted = dict.fromkeys(added, True)
    folded = set(map(str.casefold, wanted))
    for name in removed:
        if name.casefold() in folded:
            raise BadInput(f"{name[:200]!r} is both added and removed.")
        wanted[name] = False
    return wanted


class Certified(NamedTuple):
    note: str | None = None


class QualityEdit(NamedTuple):
    """Rules to add to a table's, or to replace those of the same names. None keeps a setting."""

    rules: Sequence[QualityRule]
    enabled: bool | None = None
    schedule: str | None = None


@dataclass(slots=True)
class EntityEdit:
    """The changes to one entity. Each set maps a name to whether the entity is to have it."""

    place: Place
    target: EditTarget
    description: str | Clear | None = None
    tags: dict[str, bool] = field(default_factory=dict)
    # Each is `user:NAME`, `group:NAME` or just a name.
    owners: dict[str, bool] = field(default_factory=dict)
    terms: dict[str, bool] = field(default_factory=dict)
    domain: str | Clear | None = None
    # No values clear a property. A text is a sheet's cell, which the definition says how to split.
    properties: dict[str, Sequence[str] | str] = field(default_factory=dict)
    certification: Certified | Clear | None = None
    # By the contract's id. None withdraws its promise.
    contracts: dict[str, ContractPromise | None] = field(default_factory=dict)
    upstreams: dict[str, bool] = field(default_factory=dict)
    quality: QualityEdit | None = None
    # True if another tool wrote it. What shows already is then left alone, terms can be given by
    # their paths, and missing terms and domains are defined.
    is_imported: bool = False


@dataclass(slots=True)
class DefinitionEdit:
    """A term, domain or property to define, with its details as `DefinitionEditor` takes them."""

    place: Place
    type: type[Definition]
    name: str
    details: Mapping[str, Any] = field(default_factory=dict)
    # For another tool's term, the names above it. Its own is unique only among its siblings.
    ancestors: Sequence[str] | None = None
    # The id by which that tool's files refer to it.
    foreign_id: str | None = None


class EditProblem(NamedTuple):
    """Why one row, or one file, cannot be applied."""

    place: Place
    message: str
    code: ErrorCode = ErrorCode.BAD_INPUT

    @property
    def position(self) -> int:
        return self.place.line

    @classmethod
    def of(cls, place: Place, error: LakegraphError) -> "EditProblem":
        message = error.message
        if isinstance(error, BadInput) and error.candidates:
            message += f" Candidates: {', '.join(error.candidates[:LISTED_CANDIDATES])}"
        return cls(place, message, error.code)


@dataclass
class EditSet:
    """All that some files ask for."""

    definitions: list[DefinitionEdit] = field(default_factory=list)
    entities: list[EntityEdit] = field(default_factory=list)
    problems: list[EditProblem] = field(default_factory=list)
    # What the files hold that cannot be carried over.
    notes: list[str] = field(default_factory=list)


class ApplyOptions(NamedTuple):
    dry_run: bool = False
    # Apply the good rows, even if others are bad.
    partial: bool = False
    # A list that is given replaces the members that people entered, and does not only add.
    replace: bool = False
    # Define the terms, domains and properties that rows name, if they are missing.
    create_missing: bool = False


class FieldChange(NamedTuple):
    """How one field of an entity or a definition changes."""

    place: Place
    subject: str
    field: str
    removed: Sequence[str]
    added: Sequence[str]

    @property
    def position(self) -> int:
        return self.place.line


@dataclass
class ApplyReport:
    """What a bulk edit changed or, unless it `is_applied`, would change."""

    is_applied: bool
    changes: list[FieldChange]
    problems: list[EditProblem]
    notes: list[str]
    # The entities that already were as the edits ask.
    unchanged_count: int

    def to_json(self) -> dict[str, Any]:
        def placed(item: FieldChange | EditProblem) -> dict[str, Any]:
            return item._asdict() | item.place._asdict() | {"place": str(item.place)}

        return {
            "applied": self.is_applied,
            "changes": list(map(placed, self.changes)),
            "problems": list(map(placed, self.problems)),
            "notes": self.notes,
            "unchangedCount": self.unchanged_count,
        }
