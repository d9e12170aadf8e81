"""Serializes one field's scalar or enum values for many objects at once."""

from collections.abc import Callable, Sequence
from enum import Enum
from types import NoneType
from typing import Any, TypeVar

from graphql import (
    GRAPHQL_MAX_INT,
    GRAPHQL_MIN_INT,
    Executor,
    GraphQLBoolean,
    GraphQLEnumType,
    GraphQLID,
    GraphQLInt,
    GraphQLLeafType,
    GraphQLString,
)

T = TypeVar("T")

_NATIVE_TYPES: dict[object, type] = {
    GraphQLString: str,
    GraphQLID: str,
    GraphQLBoolean: bool,
    GraphQLInt: int,
}


def serialized_at_once(
    type_: GraphQLLeafType, values: list[Any], classes: set[type]
) -> list[Any] | None:
    """Serialize values in bulk. Returns None unless every one is null or plainly valid."""
    classes = classes - {NoneType}
    if classes <= {_NATIVE_TYPES.get(type_)}:
        numbers = [*filter(None, values), 0] if type_ is GraphQLInt else [0]
        is_in_range = GRAPHQL_MIN_INT <= min(numbers) <= max(numbers) <= GRAPHQL_MAX_INT
        return values if is_in_range else None
    if isinstance(type_, GraphQLEnumType) and all(issubclass(each, Enum) for each in classes):
        # Members are keyed by identity, because an enum's own hash is a call into Python.
        identities = list(map(id, values))
        distinct = dict(zip(identities, values, strict=True))
        names = {at: None if v is None else serialized(type_, v) for at, v in distinct.items()}
        if not any(isinstance(name, Exception) for name in names.values()):
            return list(map(names.__getitem__, identities))
    return None


def text_bytes(type_: GraphQLLeafType, values: list[Any]) -> int:
    """Return the total length of the text among values from `serialized_at_once`."""
    is_text = type_ is not GraphQLInt and type_ is not GraphQLBoolean
    return sum(map(len, filter(None, values))) if is_text else 0


def serialized(type_: GraphQLLeafType, value: Any) -> Any:
    try:
        return Executor.complete_leaf_value(type_, value)
    except Exception as error:
        return error


def each_or_error(read: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
    try:
        return list(map(read, items))
    except Exception:
        return [_or_error(read, item) for item in items]


def _or_error(read: Callable[[T], Any], item: T) -> Any:
    try:
        return read(item)
    except Exception as error:
        return error
