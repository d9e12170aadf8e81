"""Models schema types as a graph, which may have cycles, and expands it to a tree of fields."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.text import made_storable
from lakegraph.sources.table_names import is_column_name

MAX_FIELDS = 10_000
# These depths are tried in turn, since a few types that each hold the next twice expand to billions
# of fields.
DEPTHS = (16, 8, 4, 3, 2)
MAX_LABEL_CHARACTERS = 200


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
    """Expand a type to a tree of fields, and return also whether no level was left out.

    A type nested in itself has no members the second time.
    """
    for depth in DEPTHS:
        with suppress(_TooManyFields):
            return _Unfolding(MAX_FIELDS).of(root, depth)
    return _Unfolding(float("inf")).of(root, 1)


@dataclass
class _Unfolding:
    left: float
    is_whole: bool = True

    def of(self, root: Type, depth: int) -> tuple[tuple[Field, ...], bool]:
        return self._fields(root, depth, frozenset()), self.is_whole

    def _fields(self, type_: Type, depth: int, above: frozenset[Type]) -> tuple[Field, ...]:
        inside, seen = [type_], {type_}
        for each in inside:
            inside += (held for held in dict.fromkeys(each.holds) if held not in seen)
            seen.update(each.holds)
        records = [each for each in inside if each.members and each not in above]
        if not depth:
            self.is_whole &= not records
            return ()
        self.left -= sum(len(each.members) for each in records) + len(inside) / 10
        if self.left < 0:
            raise _TooManyFields
        fields: dict[str, Field] = {}
        for record in records:
            for name, its_type, is_nullable, comment in record.members:
                if is_column_name(name) and name not in fields:
                    members = self._fields(its_type, depth - 1, above | {record})
                    label = made_storable(its_type.label[:MAX_LABEL_CHARACTERS])
                    fields[name] = Field(name, label, is_nullable, comment, members)
        return tuple(fields.values())
