"""A list of tuples that a statement takes as one parameter, and joins as if it were a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from sqlalchemy import Dialect, Integer, Subquery, bindparam, cast, literal_column, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType, TypeDecorator


def given_rows(parameter: str, **types: Any) -> Subquery:
    """Build a table with these integer or text columns, from the tuples in the parameter.

    With it, one statement makes an index lookup for each of many compound keys.
    """
    rows = _Elements(bindparam(parameter, type_=_Tuples())).table_valued("value")
    columns = (
        cast(_Item(rows.c.value, literal_column(str(at), Integer)), type_).label(name)
        for at, (name, type_) in enumerate(types.items())
    )
    return select(*columns).subquery()


class _Tuples(TypeDecorator[Iterable[Sequence[Any]]]):
    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Iterable[Sequence[Any]] | None, dialect: Dialect) -> str:
        return orjson.dumps(list(value or ()), default=tuple).decode()


class _Elements(FunctionElement[Any]):
    name = "given"
    inherit_cache = True


class _Item(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Elements)
def _elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    rows = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"json_each({rows})"
    return f"json_array_elements(CAST({rows} AS json))"


@compiles(_Item)
def _item(element: _Item, compiler: SQLCompiler, **options: Any) -> str:
    row, at = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"json_extract({row}, '$[{at}]')"
    return f"{row} ->> {at}"
