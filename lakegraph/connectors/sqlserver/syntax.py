"""Transact-SQL."""

import re
from collections.abc import Sequence
from datetime import datetime

from lakegraph.connectors.database.syntax import DatabaseSyntax
from lakegraph.model.errors import Unsupported
from lakegraph.sql.literals import is_zoned, read_literal, wall_time
from lakegraph.sql.syntax import Sampling
from lakegraph.sql.types import Family, base_name, family_of

# Under every collation, text is padded with spaces to be compared. Ending both sides with the
# lowest character makes trailing spaces count, and leaves the order as it is.
_END = " + NCHAR(0)"
_BY_CODE = "COLLATE Latin1_General_100_BIN2"
# With this one, a cut never falls between the halves of a surrogate pair.
_BY_CHARACTER = "COLLATE Latin1_General_100_CI_AS_SC"
_LINE_CONTINUATION = re.compile(r"(?<=\\)(?=[\r\n])")


class SqlServerSyntax(DatabaseSyntax):
    def identifier(self, *parts: str) -> str:
        return ".".join("[" + part.replace("]", "]]") + "]" for part in parts)

    def literal(self, text: str) -> str:
        """Split the literal after a backslash that ends a line, as the server would drop both."""
        quoted = super().literal
        first, *rest = (f"N{quoted(piece)}" for piece in _LINE_CONTINUATION.split(text))
        return f"({' + '.join([_as_text(first), *rest])})" if rest else first

    def limited(self, items: str, clauses: Sequence[str], rows: int) -> str:
        return "\n".join([f"SELECT TOP ({rows}) {items}", *clauses])

    def compared(self, expression: str, data_type: str) -> str:
        if family_of(data_type) is Family.TEXT:
            text = f"{_as_text(expression)} {_BY_CODE}{_END}"
            return self.unpadded(text) if base_name(data_type) == "char" else text
        if data_type == "timestamp(3)":
            # A `datetime` that shows .003 would be compared as .0033333.
            return f"CAST({expression} AS datetime2(3))"
        return expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        if data_type == "varbinary":
            start = f"SUBSTRING(CAST({expression} AS varbinary(max)), 1, {characters // 2})"
            return f"'0x' + LOWER(CONVERT(varchar(max), {start}, 2))"
        match family_of(data_type):
            case Family.TIMESTAMP if is_zoned(data_type):
                size = data_type.removeprefix("timestamp").partition(" ")[0]
                in_utc = f"CAST(SWITCHOFFSET({expression}, '+00:00') AS datetime2{size})"
                return f"CONVERT(varchar(27), {in_utc}, 121) + ' UTC'"
            case Family.TIMESTAMP:
                return f"CONVERT(varchar(27), {expression}, 121)"
            case Family.TEXT | Family.TIME | Family.OTHER | Family.UNKNOWN:
                return f"LEFT({_as_text(expression)} {_BY_CHARACTER}, {characters})"
        return expression

    def sampling(self, percent: int) -> Sampling:
        # TABLESAMPLE fails on a view, and RAND() is drawn once for the whole statement.
        return Sampling(condition=f"(CHECKSUM(NEWID()) & 2147483647) % 100 < {percent}")

    def matches(self, expression: str, regex: str) -> str:
        raise Unsupported("A pattern cannot be checked on SQL Server.")

    def holds_nan(self, data_type: str) -> bool:
        return False

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS float)"

    def unpadded(self, expression: str) -> str:
        return f"RTRIM({expression.removesuffix(_END)}){_END}"

    def count(self, argument: str) -> str:
        return f"COUNT_BIG({argument})"

    def value(self, text: str, data_type: str) -> str:
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.TEXT:
                return f"{_as_text(super().value(text, data_type))}{_END}"
            case Family.BOOLEAN:
                return str(int(value))
            case Family.DATE:
                return f"CAST('{value}' AS date)"
            case Family.UUID:
                return f"CAST('{value}' AS uniqueidentifier)"
            case Family.TIME:
                digits = value.clock.isoformat("microseconds") + value.finer_digits
                return f"CAST('{digits}' AS time(7))"
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc, "T") + finer_digits
        if is_zoned:
            return f"CAST('{text}+00:00' AS datetimeoffset(7))"
        return f"CAST('{text}' AS datetime2(7))"


def _as_text(expression: str) -> str:
    """Cast to unbounded text. With any other length, a concatenation is cut at 4,000 characters."""
    return f"CAST({expression} AS nvarchar(max))"
