"""What the tokens of a Trino statement show, without parsing it."""

from functools import cached_property
from itertools import islice, pairwise

from lakegraph.model.paths import TablePath
from lakegraph.sql.fingerprints import without_literals
from lakegraph.sql.lineage.lexer import Kind, Token, code_of
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.sql.lineage.skimming import target_positions
from lakegraph.sql.lineage.tokens import keywords_of, name_at, opening_tokens, skip_words, words

DIALECT = "trino"
_DEFINING = words("CREATE ALTER DROP COMMENT")
_BEFORE_THE_KIND = words("OR REPLACE MATERIALIZED ON")
_BEFORE_A_STAR = words("SELECT DISTINCT ALL , .")
_SET_OPERATIONS = words("UNION INTERSECT EXCEPT")


class Statement:
    """A query's text. Nothing is worked out until it is asked for."""

    def __init__(self, submitted: str) -> None:
        self.submitted = submitted

    @cached_property
    def sql(self) -> str:
        """The statement that ran, without any EXECUTE IMMEDIATE or EXPLAIN ANALYZE around it."""
        sql = self.submitted
        opening = list(islice(code_of(sql, DIALECT), 4))
        match [token.keyword for token in opening]:
            case ["EXECUTE", "IMMEDIATE", _, *_] if opening[2].kind is Kind.STRING:
                return opening[2].text[1:-1].replace("''", "'")
            case ["EXPLAIN", "ANALYZE", "VERBOSE", _]:
                return sql[opening[3].start :]
            case ["EXPLAIN", "ANALYZE", _, *_]:
                return sql[opening[2].start :]
        return sql

    @cached_property
    def without_literals(self) -> str | None:
        return without_literals(self.sql, DIALECT) or None

    @cached_property
    def _tokens(self) -> list[Token]:
        return opening_tokens(self.sql, DIALECT)

    @cached_property
    def _keywords(self) -> list[str]:
        return keywords_of(self._tokens)

    @property
    def verb(self) -> str:
        return self._keywords[0]

    @cached_property
    def names(self) -> set[str]:
        return {token.name.lower() for token in self._tokens if token.is_name}

    @cached_property
    def has_star(self) -> bool:
        """Whether it uses columns that it does not name."""
        return any(
            (after == "*" and before in _BEFORE_A_STAR) or after == "NATURAL"
            for before, after in pairwise(self._keywords)
        )

    @property
    def has_set_operation(self) -> bool:
        return not _SET_OPERATIONS.isdisjoint(self._keywords)

    @property
    def inserts_by_position(self) -> bool:
        """Whether it is a MERGE whose INSERT names no columns."""
        return ("INSERT", "VALUES") in pairwise(self._keywords)

    def target(self, defaults: TableName) -> TablePath | None:
        """Return the table that it writes."""
        positions = target_positions(self._tokens)
        return _path(self._name_at(min(positions))[0], defaults) if positions else None

    def defined_tables(self, defaults: TableName) -> list[TablePath]:
        """Return the table or view that it defines or drops. A rename has the old, then the new."""
        keywords = self._keywords
        kind_at = skip_words(keywords, 1, _BEFORE_THE_KIND) if self.verb in _DEFINING else -1
        if keywords[kind_at] not in ("TABLE", "VIEW", "COLUMN"):
            return []
        name, end = self._name_at(skip_words(keywords, kind_at + 1, words("IF NOT EXISTS")))
        table = _path(name[:-1] if keywords[kind_at] == "COLUMN" else name, defaults)
        is_rename = table and keywords[end : end + 2] == ["RENAME", "TO"]
        new = _path(self._name_at(end + 2)[0], table[:2]) if table and is_rename else None
        return list(filter(None, [table, new]))

    def _name_at(self, position: int) -> tuple[TableName, int]:
        return name_at(self._tokens, position, DIALECT)


def _path(name: TableName, defaults: TableName) -> TablePath | None:
    parts = folded((*defaults[: max(3 - len(name), 0)], *name))
    return TablePath(*parts) if len(parts) == 3 and all(parts) else None
