"""Keeps a log's literals out of names, where PIVOT or `FROM 'file'` would put them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lakegraph.model.entities import Field
from lakegraph.sources.table_names import is_column_name
from lakegraph.sql.lineage.results import Flow, TableName

_WORD = re.compile(r"\w+")


class Vocabulary:
    """The names that may safely appear in a query's lineage.

    They are those in the query's redacted text, its defaults, and its tables' columns.
    """

    def __init__(self, bare_sql: str, defaults: TableName) -> None:
        self._text = bare_sql.lower()
        self._names = {*_WORD.findall(self._text), *(name.lower() for name in defaults)}

    def add(self, columns: Sequence[Field]) -> None:
        for column in columns:
            self._names.add(column.name.lower())
            self.add(column.members)

    def has(self, name: str) -> bool:
        folded = name.lower()
        return is_column_name(name) and (
            folded in self._names or (not _WORD.fullmatch(folded) and folded in self._text)
        )

    def has_table(self, table: TableName) -> bool:
        # `#t` and `@t` are a different table on each connection.
        return all(map(self.has, filter(None, table))) and not table[-1].startswith(("#", "@"))

    def with_its_tables(self, flow: Flow) -> Flow:
        target = flow.target if flow.target and self.has_table(flow.target) else None
        return replace(flow, target=target, reads=frozenset(filter(self.has_table, flow.reads)))
