"""Annotations, such as descriptions, tags and owners, and the check that an edit is not stale."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, Self

from lakegraph.model.capability import Capability
from lakegraph.model.errors import Conflict, InputPath
from lakegraph.model.text import label
from lakegraph.model.urn import escaped

_ALL_REJECTIONS = "All that was rejected for it: tags, or owners as `KIND:name`."


class GovernedTags:
    """The tags that access policies act on. They are matched without regard to case."""

    def __init__(self, tags: Sequence[str]) -> None:
        self.all = tags
        self._by_fold = {tag.casefold(): tag for tag in tags}

    def configured_name(self, tag: str) -> str | None:
        """Return a governed tag in its configured spelling, or None if it is not governed."""
        return self._by_fold.get(tag.casefold())

    def among(self, tags: Iterable[str]) -> set[str]:
        return set(filter(None, map(self.configured_name, tags)))


class EditedText(str):
    """A description that a person wrote in a source's own tool. It outranks an engine's comment."""

    original: str | None

    def __new__(cls, text: str, original: str | None = None) -> Self:
        edited = super().__new__(cls, text)
        edited.original = original
        return edited


@dataclass(frozen=True, slots=True)
class Tag:
    name: str


class OwnerKind(StrEnum):
    USER = "USER"
    GROUP = "GROUP"


class OwnerStatus(StrEnum):
    KNOWN = "KNOWN"
    UNKNOWN = "UNKNOWN"
    DEPARTED = "DEPARTED"


@dataclass(frozen=True, slots=True)
class Owner:
    """A user or group that owns an entity."""

    kind: OwnerKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def urn(self) -> str:
        type_ = "corpuser" if self.kind is OwnerKind.USER else "corpGroup"
        return f"urn:li:{type_}:{escaped(self.name)}"

    @classmethod
    def checked(cls, owners: Iterable["Owner"], at: str) -> list["Owner"]:
        """Validate and trim the owners' names. `at` is the input field that holds them."""
        return [
            cls(owner.kind, label(owner.name, ["input", at, index, "name"]))
            for index, owner in enumerate(owners)
        ]

    @classmethod
    def parse(cls, text: str) -> "Owner":
        kind, _, name = text.partition(":")
        return cls(OwnerKind(kind), name)


@dataclass(frozen=True, slots=True)
class Certification:
    actor: str
    at: datetime
    note: str | None
    needs_review: bool = False


class Members(NamedTuple):
    """The shape of an annotation that is a set of names. Each is read as `parse(name)`."""

    parse: Callable[[str], Any]
    ignores_case: bool = False


class Record(NamedTuple):
    """An annotation that one edit sets whole. It is read as `type(actor=..., at=..., **fields)`."""

    type: Callable[..., Any]
    edit_needs: Capability = Capability.EDIT_METADATA


class Attribute(StrEnum):
    """The kinds of annotation. Each row has, in this order:

    1. the name that it is stored under;
    2. the `ChangeAction` that logs an edit of it, which this defines;
    3. what that entry's `before` and `after` hold, for the schema;
    4. its shape, with which it needs no code to be read nor, as a `Record`, to be edited.
    """

    action: str
    logged_values: str
    shape: Members | Record | None

    def __new__(cls, name: str, action: str = "", logged: str = "", shape: Any = None) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.action, kind.logged_values, kind.shape = name, action, logged, shape
        return kind

    DESCRIPTION = "description", "DESCRIPTION_CHANGED", "The text."
    TAGS = "tags", "TAGS_CHANGED", "The names of all its tags.", Members(Tag, True)
    OWNERS = "owners", "OWNERS_CHANGED", "All its owners, as `KIND:name`.", Members(Owner.parse)
    QUALITY = "quality", "QUALITY_CONFIG_CHANGED", "The config, with the rules that you are shown."
    TERMS = "terms", "TERMS_CHANGED", "The names of all its glossary terms."
    DOMAIN = "domain", "DOMAIN_CHANGED", "The name of its own domain."
    CERTIFICATION = (
        "certification",
        "CERTIFICATION_CHANGED",
        "`actor` and `note`.",
        Record(Certification, Capability.CERTIFY),
    )
    DEPRECATION = (
        "deprecation",
        "DEPRECATION_CHANGED",
        "`actor`, `note`, `removalAt` and the URN of the `replacement`.",
    )
    PROPERTIES = "properties", "PROPERTIES_CHANGED", "The values of all its properties, by name."
    CONFIRMATION = "confirmation", "CONFIRMED", "`actor` and `at`."
    CONTRACTS = "contracts", "CONTRACTS_CHANGED", "What each data contract promises of it, by id."
    MONITOR = "monitor", "MONITOR_CHANGED", "The monitor settings that differ from the defaults."
    SUGGESTED_OWNERS = "suggested_owners", "SUGGESTION_REJECTED", _ALL_REJECTIONS
    REJECTED_TAGS = "rejected_tags", "SUGGESTION_REJECTED", _ALL_REJECTIONS
    # That whatever it seemed, until then, to have been renamed from was something else.
    REJECTED_RENAMES = "rejected_renames"
    # The kind of personal data that a sample of a column's values looked like. It is not logged.
    SAMPLED = "sampled"


@dataclass(frozen=True, slots=True)
class Expected:
    """The value that a client last saw, and expects to replace."""

    value: Any
    # Where the request gives that value.
    at: InputPath


def require_as_expected(
    expected: Expected | None, current: Any, *wanted: Any, key: Callable[[Any], Any] = lambda x: x
) -> None:
    """Raise `Conflict` if the value has changed since, unless it changed to a `wanted` one.

    Call it inside the write transaction. Values are compared by their `key`.
    """
    if expected and key(current) not in map(key, (expected.value, *wanted)):
        message = "It has changed since you last saw it. Look at it again."
        raise Conflict(message, inputPath=list(expected.at))
