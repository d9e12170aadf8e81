"""Analyses the statements that load files into a table, or export a table or a query to files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import Kind, Token
from lakegraph.sql.lineage.moves import UNKNOWN_NAME, copy_flow
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.paths import path_of
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, Unreadable
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    name_at,
    skip_words,
    split_list,
    string_value,
    words,
)

_BEFORE_A_TABLE = words("INTO OVERWRITE TEMP TEMPORARY TABLE INSERT")
_AT_THE_CLIENT = words("STDIN STDOUT PSTDIN PSTDOUT")
_UNKNOWN_FILE = "The statement does not name its file."


class Load(NamedTuple):
    """A statement that may be a load or an export. `analyse_query` analyses a query in it."""

    sql: str
    tokens: Sequence[Token]
    dialect: str | None
    namespace: Namespace
    analyse_query: Callable[[str], Analysis]

    def analysis(self) -> Analysis | None:
        """Analyse the statement. Returns None if it is no load and no export."""
        tokens, keywords = self.tokens, keywords_of(self.tokens)
        match keywords[:2]:
            case ["COPY", "INTO"] if self._is_path(2):
                return self._export(self._rows(self._after("FROM")), 2)
            case ["COPY", _] if self._after("TO") < self._after("FROM"):
                return self._export(self._rows(1), self._after("TO"))
            case ["COPY", _] | ["BULK", "INSERT"]:
                return self._load(1, [self._after("FROM")])
            case ["UNLOAD", "("]:
                return self._export(self._rows(1), self._after("TO"))
            case ["LOAD", "DATA" | "XML"] if self.dialect == "bigquery":
                return self._load(2, self._uris())
            case ["LOAD", "DATA" | "XML"]:
                return self._load(self._after("INTO"), [self._after("INPATH", "INFILE", "S3")])
            case ["EXPORT", "DATA"] if query := tokens[self._after("AS") :]:
                path_at = next(iter(self._uris()), len(tokens))
                return self._export(self.analyse_query(self._text(query)), path_at)
            case ["IMPORT", "TABLE" | "EXTERNAL"]:
                return self._load(self._after("TABLE"), [self._after("FROM")])
            case ["EXPORT", "TABLE"]:
                return self._export(self._rows(2), self._after("TO"))
            case ["SELECT" | "WITH", _] if keywords[self._after("INTO")] in ("OUTFILE", "DUMPFILE"):
                return self._outfile(self._after("INTO"))
        return None

    def _after(self, *keywords: str) -> int:
        return min(find_outermost(self.tokens, keywords) + 1, len(self.tokens))

    def _text(self, tokens: Sequence[Token]) -> str:
        return self.sql[tokens[0].start : tokens[-1].end]

    def _is_path(self, at: int) -> bool:
        return any(
            each.kind is Kind.STRING or each.text == "@" for each in self.tokens[at : at + 1]
        )

    def _uris(self) -> list[int]:
        """Find the strings in BigQuery's option `uri = '…'` or `uris = ['…']`."""
        keywords = keywords_of(self.tokens)
        start = next((at + 2 for at, word in enumerate(keywords) if word in ("URI", "URIS")), None)
        if start is None or keywords[start] != "[":
            return [len(self.tokens) if start is None else start]
        return list(range(start + 1, find_outermost(self.tokens, ("]",), start), 2))

    def _path(self, at: int) -> TableName:
        if not self._is_path(at):
            raise Unreadable(_UNKNOWN_FILE)
        token = self.tokens[at]
        if token.kind is Kind.STRING:
            text = string_value(token, self.dialect)
        else:
            text = self.sql[token.start :].split(None, 1)[0].rstrip(");").partition("(")[0]
        is_local = any(each.keyword == "LOCAL" for each in self.tokens[:4])
        return path_of(text, self.dialect, self.namespace, is_local)

    def _table(self, at: int) -> tuple[TableName, int]:
        start = skip_words(keywords_of(self.tokens), at, _BEFORE_A_TABLE)
        name, end = name_at(self.tokens, start, self.dialect)
        if not name:
            raise Unreadable(UNKNOWN_NAME)
        return self.namespace.complete(name), end

    def _load(self, table_at: int, paths_at: Sequence[int]) -> Analysis:
        """Analyse a load. Which field of a file fills which column is not known."""
        table, keywords = self._table(table_at)[0], keywords_of(self.tokens)
        if keywords[paths_at[0] if paths_at else -1] in _AT_THE_CLIENT:
            return Analysis((Flow(table),))
        if paths_at and keywords[paths_at[0]] == "(":
            query = group_at(self.tokens, paths_at[0])[0]
            paths_at = [paths_at[0] + 2 + find_outermost(query, ("FROM",))]
        try:
            paths = frozenset(map(self._path, paths_at))
        except Unreadable as error:
            return Analysis((Flow(table),), problem=str(error))
        return Analysis((Flow(table, paths, doubtful=paths),))

    def _rows(self, at: int) -> Analysis:
        """Analyse what is exported: a query in parentheses, or a table and perhaps its columns."""
        if query := group_at(self.tokens, at)[0]:
            is_quoted = query[0].kind is Kind.STRING
            return self.analyse_query(
                string_value(query[0], self.dialect) if is_quoted else self._text(query)
            )
        table, end = self._table(at)
        listed = split_list(group_at(self.tokens, end)[0])
        if not listed or self.tokens[end - 1].keyword == "PARTITION":
            return Analysis((replace(copy_flow(table, table, self.namespace), target=None),))
        columns = ", ".join(map(self._text, listed))
        return self.analyse_query(f"SELECT {columns} FROM {self._text(self.tokens[at:end])}")

    def _outfile(self, at: int) -> Analysis:
        """Analyse MySQL's `SELECT … INTO OUTFILE 'path' options [FROM …]`."""
        rest = self.tokens[find_outermost(self.tokens, ("FROM",), at) :]
        query = f"{self._text(self.tokens[: at - 1])} {self._text(rest) if rest else ''}"
        return self._export(self.analyse_query(query), at + 1)

    def _export(self, rows: Analysis, path_at: int) -> Analysis:
        if keywords_of(self.tokens)[path_at] in _AT_THE_CLIENT:
            return rows
        try:
            path = self._path(path_at)
        except Unreadable as error:
            return replace(rows, problem=str(error))
        return replace(rows, flows=tuple(replace(flow, target=path) for flow in rows.flows))
