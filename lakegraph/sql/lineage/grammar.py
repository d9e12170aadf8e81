"""Additions to sqlglot's parsers, for syntax inside a statement that they lack or lose."""

from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from lakegraph.sql.lineage.lexer import MYSQL, T_SQL

# In the dialects below, sqlglot takes their time unit for a column and drops the last argument.
UNIT_FIRST = ("DATEADD", "DATEDIFF")
_WITHOUT_UNITS = (None, "postgres", "mysql", "trino", "presto", "hive", "sqlite")
# Marks the value of a compound assignment, whose left side is the target's own column.
COMPOUND = "compound"
_COMPOUND_OPERATORS: dict[TokenType, type[exp.Expr]] = {
    TokenType.PLUS: exp.Add,
    TokenType.DASH: exp.Sub,
    TokenType.STAR: exp.Mul,
    TokenType.SLASH: exp.Div,
    TokenType.MOD: exp.Mod,
    TokenType.AMP: exp.BitwiseAnd,
    TokenType.PIPE: exp.BitwiseOr,
    TokenType.CARET: exp.BitwiseXor,
}


@cache
def extended(base: Any, dialect: str | None) -> Any:
    """Return a subclass of one of sqlglot's parsers."""

    def parse_update_assignment(self: Any) -> Any:
        """Parse `a += b` as `a = a + b`."""
        start = self._index
        column, operator = self._parse_column(), self._curr and self._curr.token_type
        if operator in _COMPOUND_OPERATORS and self._match_pair(operator, TokenType.EQ):
            value = _COMPOUND_OPERATORS[operator](
                this=column.copy(), expression=self._parse_disjunction()
            )
            value.meta[COMPOUND] = True
            return exp.EQ(this=column, expression=value)
        self._retreat(start)
        return base._parse_update_assignment(self)

    def parse_returning(self: Any) -> Any:
        """Parse `OUTPUT columns INTO table (columns)`."""
        if not self._match(TokenType.RETURNING):
            return None
        columns = self._parse_csv(self._parse_expression)
        into = self._match(TokenType.INTO) and self._parse_schema(
            self._parse_table_parts(schema=True)
        )
        return exp.Returning(expressions=columns, into=into)

    def parse_parameter(self: Any) -> Any:
        """Parse `@name := value` wherever a value can stand."""
        variable = base._parse_parameter(self)
        if not self._match(TokenType.COLON_EQ):
            return variable
        return exp.PropertyEQ(this=variable, expression=self._parse_assignment())

    members: dict[str, Any] = {}
    if dialect in _WITHOUT_UNITS:
        members["FUNCTIONS"] = {k: v for k, v in base.FUNCTIONS.items() if k not in UNIT_FIRST}
    if dialect in T_SQL:
        members["_parse_update_assignment"] = parse_update_assignment
        members["_parse_returning"] = parse_returning
    if dialect in MYSQL:
        members["_parse_parameter"] = parse_parameter
    return type(base.__name__, (base,), members)
