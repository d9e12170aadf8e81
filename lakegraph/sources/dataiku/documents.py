"""The documents of a DSS project, in one shape whether they came from the API or from folders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import FlowName
from lakegraph.sources.table_names import is_column_name

MAIN = "main"


class Sort(StrEnum):
    """The kinds of object that a recipe reads and writes. They share one set of names."""

    DATASET = "dataset"
    FOLDER = "managed folder"
    MODEL = "saved model"


class Document(NamedTuple):
    """The JSON definition of one project, dataset, folder, model or recipe."""

    name: str
    body: dict[str, Any]
    part: str
    # Where the document came from, for use in a problem report.
    place: str

    @property
    def type(self) -> str:
        return loose.text(self.body.get("type")) or ""

    @property
    def params(self) -> dict[str, Any]:
        return loose.mapping(self.body.get("params"))

    @property
    def description(self) -> str | None:
        return loose.text(self.body.get("description")) or loose.text(self.body.get("shortDesc"))

    @property
    def tags(self) -> list[str]:
        return loose.labels(self.body.get("tags"))

    @property
    def creators(self) -> list[Owner]:
        creator = loose.mapping(loose.mapping(self.body.get("creationTag")).get("lastModifiedBy"))
        return users(creator.get("login"))


class Recipe(NamedTuple):
    """A recipe's definition and its payload."""

    document: Document
    # SQL or JSON, for the recipe types whose payload holds lineage.
    payload: str | None

    def refs(self, side: str) -> Iterator[tuple[str, str]]:
        """Yield each role and ref among the recipe's `inputs` or `outputs`, in order."""
        for role, entry in loose.mapping(self.document.body.get(side)).items():
            for item in loose.mappings(loose.mapping(entry).get("items")):
                if ref := name_in(item, "ref"):
                    yield role, ref


@dataclass
class Project:
    """One DSS project, with its datasets, managed folders and saved models."""

    document: Document
    # The project's variables, or None without permission to read them.
    variables: Mapping[str, Any] | None
    objects: dict[str, tuple[Sort, Document]] = field(default_factory=dict)
    # The objects that exist and could not be read.
    unread: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.document.name


class Unreadable(Exception):
    """A project or recipe could not be read. `problem` is what to report."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Instance(Protocol):
    """A DSS instance, whether it is read through the API or from folders."""

    project_keys: Sequence[str]
    # These are empty without permission to read them.
    connections: Mapping[str, Any]
    variables: Mapping[str, Any]

    def project(self, key: str) -> Project | None:
        """Read a project. Returns None if access is denied, and raises `Unreadable` on failure."""

    def recipes(self, flow: FlowName) -> Iterator[Recipe | Problem]: ...


def name_in(body: Mapping[str, Any], key: str) -> str | None:
    name = body.get(key)
    return name if isinstance(name, str) and is_column_name(name) else None


def users(*logins: object) -> list[Owner]:
    """Turn logins into owners, skipping `api:<id>`, which DSS records for an API key's change."""
    names = loose.labels(*logins)
    return [Owner(OwnerKind.USER, name) for name in names if not name.startswith("api:")]
