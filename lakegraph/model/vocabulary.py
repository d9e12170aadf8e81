"""Business metadata: a workspace's terms, domains and properties, and what entities have of it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, TypeVar

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.errors import BadInput, InputPath
from lakegraph.model.text import web_address
from lakegraph.model.urn import public_id

MAX_VALUE_CHARACTERS = 2_000
# How deep terms and domains can be nested.
MAX_LEVELS = 20
_BOOLEANS = {"true": "true", "false": "false"}


class PropertyType(StrEnum):
    TEXT = "TEXT"
    NUMBER = "NUMBER"
    BOOLEAN = "BOOLEAN"
    DATE = "DATE"
    URL = "URL"


@dataclass(frozen=True)
class Definition:
    """The base class of glossary terms, domains and property definitions."""

    # The entity type in its URN, and the noun for it in messages.
    kind: ClassVar[str]
    noun: ClassVar[str]
    # Entities refer to the definition by this key, so that it can be renamed.
    key: str
    name: str
    description: str | None = None

    @property
    def urn(self) -> str:
        return f"urn:li:{self.kind}:{self.key}"

    @property
    def id(self) -> str:
        return public_id(self.urn)


@dataclass(frozen=True)
class Stewarded(Definition):
    """The base class of terms and domains, which have stewards and can be nested."""

    stewards: Sequence[Owner] = field(default=(), hash=False)
    # The key of the one that it is under. It is kept while that one is removed.
    parent: str | None = None


@dataclass(frozen=True)
class GlossaryTerm(Stewarded):
    kind, noun = "glossaryTerm", "glossary term"
    synonyms: Sequence[str] = field(default=(), hash=False)
    # The keys of the terms that it points to, sorted, with those that were removed.
    related: Sequence[str] = field(default=(), hash=False)


@dataclass(frozen=True)
class Domain(Stewarded):
    kind, noun = "domain", "domain"


@dataclass(frozen=True)
class PropertyDefinition(Definition):
    """The definition of a structured property: its type, and the values that it allows."""

    kind, noun = "structuredProperty", "property"
    type: PropertyType = PropertyType.TEXT
    is_multiple: bool = False
    allowed_values: Sequence[str] = ()

    def spell(self, value: str, at: InputPath) -> str:
        """Return a value in its type's canonical form. Raises `BadInput` if it does not fit."""
        if self.type is PropertyType.URL:
            return web_address(value, at)
        what, read = _READERS[self.type]
        with suppress(ValueError, ArithmeticError, KeyError):
            if 0 < len(trimmed := value.strip()) <= MAX_VALUE_CHARACTERS:
                return read(trimmed)
        raise BadInput(f"{self.name!r} takes {what}, not {value[:40]!r}.", at)

    def checked(self, values: Sequence[str], at: InputPath) -> list[str]:
        canonical = [self.spell(value, [*at, index]) for index, value in enumerate(values)]
        for index, value in enumerate(canonical):
            if self.allowed_values and value not in self.allowed_values:
                message = f"{self.name!r} takes only one of `candidates`, not {value[:40]!r}."
                raise BadInput(message, [*at, index], self.allowed_values)
        if len(set(canonical)) > 1 and not self.is_multiple:
            raise BadInput(f"{self.name!r} takes one value.", at)
        return list(dict.fromkeys(canonical))


def _number(text: str) -> str:
    if not (number := Decimal(text)).is_finite() or abs(number.adjusted()) > 100:
        raise ValueError(text)
    plain = f"{number if number else 0:f}"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


_READERS: dict[PropertyType, tuple[str, Callable[[str], str]]] = {
    PropertyType.TEXT: (f"text of 1 to {MAX_VALUE_CHARACTERS:,} characters", str),
    PropertyType.NUMBER: ("a number, such as 12.5", _number),
    PropertyType.BOOLEAN: ("true or false", lambda t: _BOOLEANS[t.lower()]),
    PropertyType.DATE: ("a date, such as 2026-01-31", lambda t: str(date.fromisoformat(t))),
}


def is_definition_urn(urn: str) -> bool:
    return urn.startswith(
        tuple(f"urn:li:{t.kind}:" for t in (GlossaryTerm, Domain, PropertyDefinition))
    )


class ContactKind(StrEnum):
    EMAIL = "EMAIL"
    CHAT = "CHAT"
    ON_CALL = "ON_CALL"
    WEBSITE = "WEBSITE"


@dataclass(frozen=True, slots=True)
class Contact:
    kind: ContactKind
    value: str


D = TypeVar("D", bound=Definition)
S = TypeVar("S", bound=Stewarded)


@dataclass(frozen=True)
class Vocabulary:
    """All of one workspace's definitions, and its owners' contacts."""

    # The definitions by key, without those that were removed.
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    contacts: Mapping[Owner, Sequence[Contact]] = field(default_factory=dict)

    def all(self, type_: type[D]) -> list[D]:
        return [each for each in self.definitions.values() if isinstance(each, type_)]

    def of(self, type_: type[D], keys: Sequence[str]) -> list[D]:
        """Return the definitions of this type that have these keys, in name order."""
        found = (each for key in keys if isinstance(each := self.definitions.get(key), type_))
        return sorted(found, key=lambda each: each.name.casefold())

    def find(self, type_: type[D], name: str) -> D | None:
        """Find a definition by name, ignoring case."""
        found = self._by_name.get((type_.kind, name.strip().casefold()))
        return found if isinstance(found, type_) else None

    def with_urn(self, urn: str) -> Definition | None:
        found = self.definitions.get(urn.split(":", 3)[-1])
        return found if found and found.urn == urn else None

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Definition]:
        return {(each.kind, each.name.casefold()): each for each in self.definitions.values()}

    def named(self, type_: type[D], name: str, at: InputPath) -> D:
        if found := self.find(type_, name):
            return found
        raise BadInput(f"No {type_.noun} is called {name[:200]!r}.", at)

    def parent_of(self, child: S) -> S | None:
        """Return the parent. There is none while it is removed."""
        return next(iter(self.of(type(child), [child.parent or ""])), None)

    def ancestors_of(self, child: S) -> list[S]:
        """Return the parent, its parent and so on."""
        parent = self.parent_of(child)
        return [parent, *self.ancestors_of(parent)] if parent else []

    def children_of(self, parent: S) -> list[S]:
        return self.of(type(parent), list(self._children.get(parent.key, ())))

    def levels_from(self, top: S) -> list[list[S]]:
        """Return a list of just `top`, then one of its children, then one of theirs, and so on."""
        levels = [[top]]
        while below := [child for each in levels[-1] for child in self.children_of(each)]:
            levels.append(below)
        return levels

    def related_to(self, term: GlossaryTerm) -> list[GlossaryTerm]:
        return self.of(GlossaryTerm, term.related)

    @cached_property
    def _children(self) -> dict[str | None, set[str]]:
        by_parent = defaultdict[str | None, set[str]](set)
        for each in self.all(Stewarded):
            by_parent[each.parent].add(each.key)
        return by_parent


@dataclass(frozen=True)
class DraftVocabulary(Vocabulary):
    """A private copy of a vocabulary, which follows a series of edits."""

    definitions: dict[str, Definition] = field(default_factory=dict)

    def swap(self, before: Definition | None, after: Definition | None) -> None:
        by_name, children = self._by_name, self._children
        if before:
            del self.definitions[before.key], by_name[before.kind, before.name.casefold()]
            children[getattr(before, "parent", None)].discard(before.key)
        if after:
            self.definitions[after.key] = by_name[after.kind, after.name.casefold()] = after
            children[getattr(after, "parent", None)].add(after.key)


@dataclass(frozen=True, slots=True)
class Deprecation:
    actor: str
    at: datetime
    note: str | None
    removal_at: datetime | None
    replacement: Entity | None


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The last time that someone confirmed an entity's owners and metadata."""

    actor: str
    at: datetime
    due_at: datetime


@dataclass(frozen=True, slots=True)
class Property:
    """An entity's values for one structured property."""

    definition: PropertyDefinition
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class EffectiveOwner:
    owner: Owner
    is_inherited: bool
    source_kind: EntityKind
    # None where the caller does not see it, as with the home of a view that catalogs share.
    source: Entity | None


@dataclass(frozen=True, slots=True)
class OwnerSuggestion:
    owner: Owner
    reason: str


@dataclass(frozen=True, slots=True)
class RecentView:
    dataset: Entity
    at: datetime
