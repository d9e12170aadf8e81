"""Annotations: the descriptions, tags, owners and so on that users and sources give an entity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from lakegraph.model.labels import label
from lakegraph.model.urn import escaped


class Attribute(StrEnum):
    """The kinds of annotation that are stored for an entity."""

    DESCRIPTION = "description"
    TAGS = "tags"
    OWNERS = "owners"
    QUALITY = "quality"
    TERMS = "terms"
    DOMAIN = "domain"
    CERTIFICATION = "certification"
    DEPRECATION = "deprecation"
    PROPERTIES = "properties"
    CONFIRMATION = "confirmation"
    SUGGESTED_OWNERS = "suggested_owners"
    REJECTED_TAGS = "rejected_tags"
    # The kind of personal data that a sample of a column's values looked like.
    SAMPLED = "sampled"


class GovernedTags:
    """The tags that access policies act on. They are matched without regard to case."""

    def __init__(self, tags: Sequence[str]) -> None:
        self.all = tags
        self._by_fold = {tag.casefold(): tag for tag in tags}

    def spelt(self, tag: str) -> str | None:
        """Return a governed tag in its configured spelling, or None if it is not governed."""
        return self._by_fold.get(tag.casefold())

    def among(self, tags: Iterable[str]) -> set[str]:
        return set(filter(None, map(self.spelt, tags)))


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
