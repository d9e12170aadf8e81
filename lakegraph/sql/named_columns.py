"""Validates the columns and values that a caller names against the columns visible to them."""

from collections.abc import Collection, Sequence
from typing import Any

from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput, InputPath, input_at
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.sql.literals import read_literal
from lakegraph.sql.type_families import Family, family_of


def named_column(columns: Sequence[Column], path: str, at: InputPath) -> Column:
    with input_at(*at):
        parts = split_name(path)
    column = pick_column(columns, parts)
    if column is None:
        raise BadInput(f"There is no column {path!r}.", at)
    for depth in range(1, len(parts)):
        outer = pick_column(columns, parts[:depth])
        if outer and family_of(outer.data_type) is Family.COLLECTION:
            message = f"{path!r} is inside an array or map, so a row has no one value for it."
            raise BadInput(message, at)
    return column


def require_type(column: Column, families: Collection[Family], wanted: str) -> None:
    if family_of(column.data_type) not in families:
        raise BadInput(f"This needs {wanted}, and {column.path} is {column.data_type}.", ["column"])


def typed_value(text: str, column: Column, at: InputPath) -> Any:
    try:
        return read_literal(text, column.data_type or "")
    except ValueError:
        message = f"{text!r} is not a value of {column.path}, which is {column.data_type}."
        raise BadInput(message, at) from None
