"""Models schemas in any format: their documents, their references, and the types in them.

The types form a graph, which may have cycles, and is expanded to a tree of fields.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.text import made_storable
from lakegraph.sources.coerce import mapping, mappings, text
from lakegraph.sources.table_names import is_column_name

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)

MAX_FIELDS = 10_000
# These are tried in turn, since a few types that each hold the next twice make billions of fields.
DEPTHS = (16, 8, 4, 3, 2)
MAX_LABEL_CHARACTERS = 200


class Format(StrEnum):
    AVRO = "AVRO"
    JSON = "JSON"
    PROTOBUF = "PROTOBUF"


class Version(NamedTuple):
    """One version of a Schema Registry subject. The number -1 means the latest."""

    subject: str
    number: int


@dataclass(eq=False)
class SchemaDocument:
    """The text of one schema, with its subject, format and references."""

    subject: str
    format: str
    text: str
    version: int = 0
    # The schemas that it refers to, by the name that its text uses.
    references: Mapping[str, Version] = field(default_factory=dict)
    # The file that it was saved in, if any.
    file: Path | None = None
    # True if the schema is the whole file. Its references are then found among the other files.
    is_bare: bool = False

    @classmethod
    def of_reply(cls, reply: object, file: Path | None = None) -> Self | None:
        body = mapping(reply)
        if not (subject := text(body.get("subject"))) or not isinstance(body.get("schema"), str):
            return None
        references = {
            name: Version(other, _number(each))
            for each in mappings(body.get("references"))
            if (name := text(each.get("name"))) and (other := text(each.get("subject")))
        }
        format_ = (text(body.get("schemaType")) or Format.AVRO).upper()
        return cls(subject, format_, body["schema"], _number(body), references, file)

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(without_comments(self.text), strict=False)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise BadInput(f"This is not JSON: {cause}.") from None
        except (ValueError, RecursionError):
            raise BadInput("It is nested too deeply, or a number is too long.") from None


class SchemaLibrary:
    """All the schema documents of one sync. It resolves references, and fetches missing ones."""

    def __init__(
        self, documents: Iterable[SchemaDocument], fetch: Callable[[Version], SchemaDocument | None]
    ) -> None:
        """If several documents have one subject, the last is taken as its latest version."""
        self.documents = list(documents)
        self.latest = {each.subject: each for each in self.documents}
        self._versions: dict[Version, SchemaDocument | None] = {
            Version(each.subject, each.version): each for each in self.documents
        }
        self._versions |= {Version(subject, -1): each for subject, each in self.latest.items()}
        self._fetch = fetch
        self.bare = [each for each in self.documents if each.is_bare]
        self._by_file_name = grouped(self.bare, lambda each: each.file and each.file.name)
        self.referred_to = {
            version.subject
            for each in self.documents
            for version in each.references.values()
            if version.subject != each.subject
        }

    def referenced(self, document: SchemaDocument, name: str) -> SchemaDocument | None:
        if version := document.references.get(name):
            if version not in self._versions:
                self._versions[version] = self._fetch(version)
            return self._versions[version]
        if not (document.is_bare and document.file):
            return None
        parts = tuple(part for part in name.split("/") if part not in (".", ".."))
        alike = self._by_file_name.get(parts[-1], []) if parts else []
        beside = [each for each in alike if each.file == document.file.parent / name]
        by_path = [each for each in alike if each.file and each.file.parts[-len(parts) :] == parts]
        if len(found := beside or by_path or alike) != 1:
            return None
        self.referred_to.add(found[0].subject)
        return found[0]


def without_comments(json_text: str) -> str:
    """Blank out the comments that Avro's own parser allows, keeping lines and columns in place."""
    return _STRING_OR_COMMENT.sub(lambda it: it[1] or re.sub(r"[^\r\n]", " ", it[0]), json_text)


def _number(body: Mapping[str, object]) -> int:
    return version if isinstance(version := body.get("version"), int) else -1


class Member(NamedTuple):
    name: str
    type: "Type"
    is_nullable: bool
    comment: str | None = None


@dataclass(eq=False)
class Type:
    """One type of a schema, in any of the formats."""

    label: str
    members: list[Member] = field(default_factory=list)
    # An array's elements, a map's values or a union's branches. Their members count as its own.
    holds: Sequence["Type"] = ()
    description: str | None = None
    allows_null: bool = False


def container(kind: str, *parts: Type) -> Type:
    label = f"{kind}<{', '.join(part.label for part in parts)}>"
    return Type(label[:MAX_LABEL_CHARACTERS], holds=parts)


def union(branches: Sequence[Type]) -> Type:
    others = [each for each in branches if each.label != "null"]
    label = container("union", *others).label if others[1:] else (others or [Type("null")])[0].label
    allows_null = others != list(branches) or any(each.allows_null for each in others)
    return Type(label, holds=others, allows_null=allows_null)


class _TooManyFields(Exception):
    pass


def unfolded(root: Type) -> tuple[tuple[Field, ...], bool]:
    """Return a type's tree of fields, and whether no level is left out. Cycles are cut."""
    for depth in DEPTHS:
        with suppress(_TooManyFields):
            return _Unfolding(MAX_FIELDS).of(root, depth)
    return _Unfolding(float("inf")).of(root, 1)


@dataclass
class _Unfolding:
    left: float
    is_complete: bool = True

    def of(self, root: Type, depth: int) -> tuple[tuple[Field, ...], bool]:
        return self._fields(root, depth, frozenset()), self.is_complete

    def _fields(self, type_: Type, depth: int, above: frozenset[Type]) -> tuple[Field, ...]:
        inside, seen = [type_], {type_}
        for each in inside:
            inside += (inner for inner in dict.fromkeys(each.holds) if inner not in seen)
            seen.update(each.holds)
        records = [each for each in inside if each.members and each not in above]
        if not depth:
            self.is_complete &= not records
            return ()
        self.left -= sum(len(each.members) for each in records) + len(inside) / 10
        if self.left < 0:
            raise _TooManyFields
        fields: dict[str, Field] = {}
        for record in records:
            for name, member_type, is_nullable, comment in record.members:
                if is_column_name(name) and name not in fields:
                    members = self._fields(member_type, depth - 1, above | {record})
                    label = made_storable(member_type.label[:MAX_LABEL_CHARACTERS])
                    fields[name] = Field(name, label, is_nullable, comment, members)
        return tuple(fields.values())
