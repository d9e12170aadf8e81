"""The SQL that the gateway generates: quoting against injection, and each engine's base class."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from lakegraph.model.paths import TablePath, quoted
from lakegraph.sql.literals import is_zoned, read_literal, wall_time
from lakegraph.sql.types import Family, base_name, family_of

# What the gateway calls itself to an engine: Trino's `source`, PostgreSQL's `application_name`.
CLIENT_NAME = "lakegraph"
_MARK = f"/* sent by {CLIENT_NAME} */"


def identifier(*parts: str) -> str:
    return ".".join(map(quoted, parts))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def one_of(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, sorted(values)))})"


class Sampling(NamedTuple):
    """The SQL that samples a table: a clause after the table's name, or a WHERE condition."""

    after_table: str = ""
    condition: str = ""


class Projection(NamedTuple):
    """Expressions to select, and the join that they need, if any."""

    # What to select, by position.
    values: Mapping[int, str]
    join: str = ""


class Syntax:
    """Generates SQL fragments for one engine.

    A method raises `Unsupported` if the engine has no SQL with the same meaning.
    """

    # Whether the engine runs the statement of a column profile.
    can_profile = False

    def identifier(self, *parts: str) -> str:
        return identifier(*parts)

    def literal(self, text: str) -> str:
        return literal(text)

    def table(self, path: TablePath) -> str:
        return self.identifier(*path)

    def aliased(self, source: str, alias: str, sampling: str = "") -> str:
        """Give a table, or a subquery in parentheses, an alias for use in FROM or JOIN."""
        return f"{source} AS {alias} {sampling}".rstrip()

    def limited(self, items: str, clauses: Sequence[str], rows: int) -> str:
        """Build a whole SELECT that returns at most `rows` rows."""
        return "\n".join([f"SELECT {items}", *clauses, f"LIMIT {rows}"])

    def has_row_filter(self, table: TablePath) -> str:
        """Build a condition that is false only if every reader of the table gets the same rows."""
        return "1 = 1"

    def column(self, alias: str, parts: Sequence[str]) -> str:
        return f"{alias}.{self.identifier(*parts)}"

    def compared(self, expression: str, data_type: str) -> str:
        """Wrap an expression so that equal values compare as equal."""
        return expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Wrap an expression so that its value can be displayed, truncated where SQL can do so."""
        if family_of(data_type) is Family.TEXT:
            return f"substr({expression}, 1, {characters})"
        return expression

    def before_limit(self, texts: Mapping[int, str]) -> Projection:
        """Select these expressions so that they are evaluated before a LIMIT gathers its rows."""
        return Projection(texts)

    def sampling(self, percent: int) -> Sampling:
        return Sampling(after_table=f"TABLESAMPLE SYSTEM ({percent})")

    def matches(self, expression: str, regex: str) -> str:
        return f"regexp_like({expression}, {self.literal(regex)})"

    def holds_nan(self, data_type: str) -> bool:
        return family_of(data_type) is Family.FLOAT

    def is_nan(self, expression: str) -> str:
        return f"is_nan({expression})"

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS double)"

    def unpadded(self, expression: str) -> str:
        """Strip the trailing spaces from text. `expression` is a result of `compared`."""
        return f"rtrim(CAST({expression} AS varchar), ' ')"

    def digest(self, expression: str) -> str:
        """Hash a text, to a short text."""
        return f"md5({expression})"

    def materialized(self, name: str, query: str) -> str:
        """Name a query in a WITH clause, so that it runs once even inside a nested loop."""
        return f"{name} AS (\n{query})"

    def count(self, argument: str) -> str:
        return f"count({argument})"

    def together(self, expressions: Sequence[str]) -> str | None:
        """Combine expressions into one value that DISTINCT can compare.

        If this returns None, the caller reads the table once more instead.
        """
        return f"ROW({', '.join(expressions)})"

    def value(self, text: str, data_type: str) -> str:
        """Write a literal of the given type. Raises ValueError if the type cannot hold it."""
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.INTEGER | Family.BOOLEAN:
                return str(value).upper()
            case Family.DECIMAL:
                size = re.search(r"\(\d+, ?\d+\)", data_type)
                digits = literal(f"{Decimal(text):f}")
                return f"CAST({digits} AS DECIMAL{size[0]})" if size else f"DECIMAL {digits}"
            case Family.FLOAT:
                width = "DOUBLE" if base_name(data_type) == "double" else "REAL"
                return f"CAST({literal(repr(value or 0.0))} AS {width})"
            case Family.TIMESTAMP:
                return self.timestamp(*value, is_zoned=is_zoned(data_type))
            case Family.TIME:
                digits = value.clock.isoformat("microseconds") + value.finer_digits
                return f"TIME {literal(digits)}"
            case Family.DATE | Family.UUID as family:
                return f"{family.name} {literal(str(value))}"
        return self.literal(text)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc) + finer_digits
        return f"TIMESTAMP {literal(f'{text} UTC' if is_zoned else text)}"


def marked_as_own(sql: str) -> str:
    """Mark a statement, so that a query log that lacks its client does not count it as usage."""
    return f"{sql} {_MARK}"


def is_own_statement(sql: str, client: str | None) -> bool:
    return client == CLIENT_NAME or sql.rstrip().endswith(_MARK)
