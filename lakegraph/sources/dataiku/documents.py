"""The documents of a DSS project, from the API or from folders, and the variables in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.limits import MIB
from lakegraph.model.text import made_storable
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import FlowName
from lakegraph.sources.table_names import is_column_name

MAIN = "main"

# Replaces a variable with no known value. It parses as a name in any SQL dialect.
UNKNOWN = "dku_unknown_variable"
MAX_NESTING = 5
MAX_ADDED_CHARACTERS = MIB
_VARIABLE = re.compile(r"\$\{(?:hiveconf:)?([^${}\n]{1,200})\}|\$(DKU_\w+)")


class ObjectKind(StrEnum):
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
        return coerce.text(self.body.get("type")) or ""

    @property
    def params(self) -> dict[str, Any]:
        return coerce.mapping(self.body.get("params"))

    @property
    def description(self) -> str | None:
        return coerce.text(self.body.get("description")) or coerce.text(self.body.get("shortDesc"))

    @property
    def tags(self) -> list[str]:
        return coerce.labels(self.body.get("tags"))

    @property
    def creators(self) -> list[Owner]:
        creator = coerce.mapping(coerce.mapping(self.body.get("creationTag")).get("lastModifiedBy"))
        return users(creator.get("login"))


class Recipe(NamedTuple):
    document: Document
    # SQL or JSON, for the recipe types whose payload holds lineage.
    payload: str | None

    def refs(self, side: str) -> Iterator[tuple[str, str]]:
        """Yield each role and ref among the recipe's `inputs` or `outputs`, in order."""
        for role, entry in coerce.mapping(self.document.body.get(side)).items():
            for item in coerce.mappings(coerce.mapping(entry).get("items")):
                if ref := name_in(item, "ref"):
                    yield role, ref


@dataclass
class Project:
    """One DSS project, with its datasets, managed folders and saved models."""

    document: Document
    # The project's variables, or None without permission to read them.
    variables: Mapping[str, Any] | None
    objects: dict[str, tuple[ObjectKind, Document]] = field(default_factory=dict)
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


class DssInstance(Protocol):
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
    names = coerce.labels(*logins)
    return [Owner(OwnerKind.USER, name) for name in names if not name.startswith("api:")]


def filled(text: str, variables: Mapping[str, Any]) -> str:
    room = MAX_ADDED_CHARACTERS

    def value_of(found: re.Match[str]) -> str:
        nonlocal room
        value = variables.get(found[1] or found[2])
        if not isinstance(value, str | int | float):
            return UNKNOWN
        spelt = str(value).lower() if isinstance(value, bool) else str(value)
        room -= len(spelt)
        return spelt if room >= 0 else UNKNOWN

    for _ in range(MAX_NESTING):
        text = _VARIABLE.sub(value_of, text)
    return made_storable(_VARIABLE.sub(UNKNOWN, text))


def has_unknown(*texts: str | None) -> bool:
    return any(text and UNKNOWN in text.lower() for text in texts)


def filled_params(params: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, str]:
    """Substitute variables in the text and integer parameters, and drop empty or other ones."""
    plain = {key: value for key, value in params.items() if type(value) in (str, int)}
    return {key: text for key, value in plain.items() if (text := filled(str(value), variables))}
