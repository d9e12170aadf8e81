"""Analyses the statements that move a whole table or partition: renames, swaps and exchanges."""

from collections.abc import Sequence

from lakegraph.sql.lineage.lexer import Kind, Token
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import Analysis, Flow, Mapping, TableName, Unreadable
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    keywords_of,
    name_at,
    name_in,
    skip_words,
    string_value,
    words,
)

UNKNOWN_NAME = "A table's name is a template with no value, or is only known at run time."

_BEFORE_A_TABLE = words("TABLE TABLES VIEW MATERIALIZED DYNAMIC FOREIGN OBJECT IF EXISTS ONLY :")
# In these dialects, RENAME to an unqualified name moves the table to the current schema.
_RENAMING_INTO_THE_DEFAULTS = {"hive", "mysql", "snowflake"}


def copy_flow(source: TableName, target: TableName, namespace: Namespace) -> Flow:
    """Build the flow that copies each column of a table to the column of the same name."""
    names = tuple(field.name for field in namespace.columns(source) or ())
    mappings = frozenset(Mapping(source, (name,), (name,), False) for name in names)
    reads = frozenset([source])
    return Flow(
        target, reads, mappings, columns=names or None, starred=frozenset() if names else reads
    )


def analyse_move(
    tokens: Sequence[Token], dialect: str | None, namespace: Namespace
) -> Analysis | None:
    """Analyse a statement that moves a table. Returns None for any other statement."""
    return _Move(tokens, dialect, namespace).analysis()


class _Move:
    def __init__(self, tokens: Sequence[Token], dialect: str | None, namespace: Namespace) -> None:
        self._tokens, self._keywords = tokens, keywords_of(tokens)
        self._dialect, self._namespace = dialect, namespace

    def analysis(self) -> Analysis | None:
        keywords = self._keywords
        match keywords[:2]:
            case ["RENAME", kind] if kind not in ("COLUMN", "USER", "DATABASE"):
                old = self._table(1)
                new = self._after("TO", "AS")
                is_beside = self._dialect != "mysql"
                return (
                    self._rename(old, new)
                    if is_beside
                    else Analysis((), renames=(old, self._table(new)))
                )
            case ["EXCHANGE", "TABLES"]:
                return self._swap(self._table(1), self._table(self._after("AND")))
            case ["ALTER", "SCHEMA"] if keywords[3] == "TRANSFER":
                old = self._table(4)
                return Analysis((), renames=(old, (*old[:-2], self._tokens[2].name, old[-1])))
            case ["ALTER", kind] if kind in _BEFORE_A_TABLE:
                start = skip_words(keywords, 1, _BEFORE_A_TABLE)
                return self._alter(start, name_at(self._tokens, start, self._dialect)[1])
        return self._stored_procedure()

    def _alter(self, start: int, action: int) -> Analysis | None:
        keywords = self._keywords
        match keywords[action : action + 2]:
            case ["RENAME", "TO" | "AS"]:
                return self._rename(self._table(start), action + 2)
            case ["RENAME", _] if name_at(self._tokens, action + 1, self._dialect)[1] == len(
                self._tokens
            ):
                return self._rename(self._table(start), action + 1)
            case ["SET", "SCHEMA"] if self._tokens[action + 2 :]:
                old = self._table(start)
                return Analysis(
                    (), renames=(old, (*old[:-2], self._tokens[action + 2].name, old[-1]))
                )
            case ["SWAP", "WITH"]:
                return self._swap(self._table(start), self._table(action + 2))
            case ["EXCHANGE", "PARTITION" | "SUBPARTITION"]:
                return self._copy(self._after("WITH"), start)
            case ["SWITCH", _]:
                return self._copy(start, self._after("TO"))
            case ["MOVE", "PARTITION"] if "TABLE" in keywords[action:]:
                return self._copy(start, self._after("TO"))
            case ["ATTACH", "PARTITION"] if self._dialect != "clickhouse":
                return self._copy(action + 2, start)
            case ["APPEND" | "ATTACH" | "REPLACE", "FROM" | "PARTITION"] if "FROM" in keywords:
                return self._copy(self._after("FROM"), start)
        return None

    def _stored_procedure(self) -> Analysis | None:
        """Analyse T-SQL's `sp_rename 'old', 'new' [, 'OBJECT' | 'COLUMN' | 'INDEX']`."""
        if not any(each.name.lower() == "sp_rename" for each in self._tokens[:8]):
            return None
        strings = [string_value(t, self._dialect) for t in self._tokens if t.kind is Kind.STRING]
        old, new, kind = [*strings, "", "", ""][:3]
        old_name, new_name = name_in(old, self._dialect), name_in(new, self._dialect)
        if not old_name or not new_name:
            raise Unreadable(UNKNOWN_NAME)
        if kind.upper() == "COLUMN" and old_name[1:]:
            self._namespace.alter(table := self._namespace.complete(old_name[:-1]))
            return Analysis((), alters=table)
        if kind.upper() not in ("", "OBJECT"):
            return Analysis(())
        table = self._namespace.complete(old_name)
        return Analysis((), renames=(table, (*table[:-1], new_name[-1])))

    def _after(self, *keywords: str) -> int:
        return min(find_outermost(self._tokens, keywords) + 1, len(self._tokens))

    def _spelt(self, at: int) -> TableName:
        name = name_at(
            self._tokens, skip_words(self._keywords, at, _BEFORE_A_TABLE), self._dialect
        )[0]
        if not name:
            raise Unreadable(UNKNOWN_NAME)
        return name

    def _table(self, at: int) -> TableName:
        return self._namespace.complete(self._spelt(at))

    def _rename(self, old: TableName, new_at: int) -> Analysis:
        if self._dialect in _RENAMING_INTO_THE_DEFAULTS and self._namespace.defaults:
            return Analysis((), renames=(old, self._table(new_at)))
        new = self._spelt(new_at)
        return Analysis((), renames=(old, (*old[: -len(new)], *new)))

    def _swap(self, one: TableName, other: TableName) -> Analysis:
        flows = copy_flow(other, one, self._namespace), copy_flow(one, other, self._namespace)
        return Analysis(flows, swaps=(one, other))

    def _copy(self, source_at: int, target_at: int) -> Analysis:
        return Analysis(
            (copy_flow(self._table(source_at), self._table(target_at), self._namespace),)
        )
