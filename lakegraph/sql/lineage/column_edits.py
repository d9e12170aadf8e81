"""Reads the columns that a CREATE TABLE declares, and those that an ALTER changes, from tokens."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import Token
from lakegraph.sql.lineage.results import ColumnPath, TableName
from lakegraph.sql.lineage.skimming import BEFORE_A_TARGET, MODIFIERS
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    name_at,
    opening_tokens,
    skip_words,
    split_list,
    words,
)

_VERBS = words("ADD DROP CHANGE REPLACE MODIFY ALTER RENAME")
_BEFORE_A_COLUMN = words("COLUMN COLUMNS IF NOT EXISTS UNUSED")
_NOT_A_COLUMN = words(
    "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX KEY PARTITION DEFAULT FULLTEXT SPATIAL LIKE "
    "TO AS"
)
_AFTER_A_TYPE = words(
    "NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK CONSTRAINT COMMENT COLLATE GENERATED AS "
    "IDENTITY AUTO_INCREMENT AUTOINCREMENT AFTER FIRST OPTIONS ENCODE SET DROP ADD UNSET CASCADE "
    "USING RESTRICT ON CHARSET ENABLE DISABLE VISIBLE INVISIBLE"
)
# These end a type too, unless they go on with it, as in `WITH TIME ZONE`.
_CLAUSE_AFTER_A_TYPE = re.compile(r"\s(?:WITH(?!\s+(?:LOCAL\s+)?TIME)|CHARACTER\s+SET)\b.*", re.I)


class Edit(Enum):
    ADD = auto()
    DROP = auto()
    RENAME = auto()
    RETYPE = auto()
    # The table has only the columns that are added next.
    CLEAR = auto()


class ColumnEdit(NamedTuple):
    kind: Edit
    column: ColumnPath
    data_type: str | None = None
    new_name: str = ""
    # True if it says where among the others the column goes.
    is_placed: bool = False


def declared_types(sql: str, dialect: str | None) -> dict[str, str]:
    """Return the types that a CREATE TABLE gives its columns, by their lower-case names."""
    tokens = opening_tokens(sql, dialect)
    listed = group_at(tokens, find_outermost(tokens, ("(", "AS")))[0]
    types = {item[0].name.lower(): _type_at(item, 1) for item in _items(listed)}
    return {name: data_type for name, data_type in types.items() if data_type}


def column_edits(
    tokens: Sequence[Token], dialect: str | None
) -> tuple[TableName, list[ColumnEdit]]:
    """Return the table that an ALTER names, and what it does to that table's columns."""
    start = skip_words(keywords_of(tokens), 1, BEFORE_A_TARGET | MODIFIERS)
    table, end = name_at(tokens, start, dialect)
    edits, verb = [], ""
    for action in _items([token for token in tokens[end:] if token.keyword != ";"]):
        keywords = keywords_of(action)
        has_verb = keywords[0] in _VERBS or keywords[:2] == ["SET", "UNUSED"]
        verb = keywords[0].replace("SET", "DROP") if has_verb else verb
        at = skip_words(keywords, int(has_verb), _BEFORE_A_COLUMN)
        is_column = "COLUMN" in keywords[:at] or keywords[at] not in _NOT_A_COLUMN
        if verb == "REPLACE":
            edits.append(ColumnEdit(Edit.CLEAR, ()))
        if verb and is_column:
            for item in _items(group_at(action, at)[0]) or [action[at:]]:
                edits += _edits(verb, item) if item else ()
    return table, edits


def renamed_column(sql: str, dialect: str | None) -> tuple[ColumnPath, ColumnPath] | None:
    """Return the old and the new path of the first column that a statement renames."""
    tokens = opening_tokens(sql, dialect)
    edits = column_edits(tokens, dialect)[1] if keywords_of(tokens)[0] == "ALTER" else ()
    renames = (each for each in edits if each.kind is Edit.RENAME)
    return next(((each.column, (*each.column[:-1], each.new_name)) for each in renames), None)


def _edits(verb: str, item: Sequence[Token]) -> Iterator[ColumnEdit]:
    keywords = keywords_of(item)
    column, at = _path_at(item, 0)
    is_placed = not {"AFTER", "FIRST"}.isdisjoint(keywords[at:])
    if verb in ("ADD", "REPLACE"):
        yield ColumnEdit(Edit.ADD, column, _type_at(item, at), is_placed=is_placed)
        return
    if verb == "DROP":
        yield ColumnEdit(Edit.DROP, column)
        return
    has_new_name = verb == "CHANGE" and keywords[at] not in _AFTER_A_TYPE | {"TYPE"}
    if has_new_name or (verb == "RENAME" and keywords[at] == "TO"):
        new, at = _path_at(item, at + (verb == "RENAME"))
        if new and new[-1].lower() != column[-1].lower():
            yield ColumnEdit(Edit.RENAME, column, new_name=new[-1])
            column = (*column[:-1], new[-1])
    if verb != "RENAME":
        at += 3 * (keywords[at : at + 3] == ["SET", "DATA", "TYPE"])
        at += 2 * (keywords[at : at + 2] == ["SET", "TYPE"]) + (keywords[at] == "TYPE")
        if (data_type := _type_at(item, at)) or is_placed:
            yield ColumnEdit(Edit.RETYPE, column, data_type, is_placed=is_placed)


def _path_at(tokens: Sequence[Token], at: int) -> tuple[ColumnPath, int]:
    """Return the dotted path that starts there, of any words, and the position after it."""
    end, keywords = at + 1, keywords_of(tokens)
    while keywords[end] == ".":
        end += 2
    return tuple(token.name for token in tokens[at:end:2]), end


def _type_at(item: Sequence[Token], at: int) -> str | None:
    tokens = item[at : find_outermost(item, _AFTER_A_TYPE - {"SET"}, at)]
    if not tokens or tokens[0].keyword == "SET":
        return None
    rest = (" " * (a.end < b.start) + b.text for a, b in pairwise(tokens))
    return _CLAUSE_AFTER_A_TYPE.sub("", tokens[0].text + "".join(rest))


def _items(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """Split a list of columns or actions. The commas of a type such as `map<a, b>` do not split."""
    items: list[Sequence[Token]] = []
    depth = 0
    for item in split_list(tokens):
        if depth > 0:
            comma = item[0]._replace(text=",", keyword=",", start=items[-1][-1].end)
            items[-1] = [*items[-1], comma, *item]
        else:
            items.append(item)
        keywords = [token.keyword for token in items[-1]]
        opened = sum(
            a in ("MAP", "STRUCT", "ARRAY") and b[:1] == "<" for a, b in pairwise(keywords)
        )
        depth = opened - "".join(keywords).count(">")
    return items
