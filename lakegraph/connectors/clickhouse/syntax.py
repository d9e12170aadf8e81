"""ClickHouse's SQL. It needs no setting changed, since a read-only login may change none."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal

from lakegraph.connectors.database.syntax import RE2, DatabaseSyntax, translate_pattern
from lakegraph.model.intervals import microseconds
from lakegraph.sql.literals import read_literal
from lakegraph.sql.syntax import Sampling
from lakegraph.sql.types import Family, family_of

# For a table's alias. In a table that has a tuple named `t`, `t.id` is that tuple's member.
_ALIAS_PREFIX = "lakegraph_"


class ClickhouseSyntax(DatabaseSyntax):
    def identifier(self, *parts: str) -> str:
        return ".".join(_quoted(part, "`") for part in parts)

    def literal(self, text: str) -> str:
        return _quoted(text, "'")

    def aliased(self, source: str, alias: str, sampling: str = "") -> str:
        is_table = not source.startswith("(")
        return super().aliased(source, _ALIAS_PREFIX * is_table + alias, sampling)

    def column(self, alias: str, parts: Sequence[str]) -> str:
        name = super().column(_ALIAS_PREFIX + alias, parts[:1])
        for member in parts[1:]:
            name = f"tupleElement({name}, {self.literal(member)})"
        return name

    def compared(self, expression: str, data_type: str) -> str:
        match family_of(data_type):
            case Family.TEXT:
                expression = f"toString({expression})"
            case Family.FLOAT:
                # Floats are told apart by their bits, and the sum makes -0.0 into 0.0.
                expression = f"{self.as_double(expression)} + 0"
            case Family.DATE:
                # Days and instants are counted, since a literal beyond a type's range is clamped.
                expression = f"toInt32(toDate32({expression}))"
            case Family.TIMESTAMP:
                digits = data_type.partition("(")[2][0]
                expression = f"toDecimal128(toDateTime64({expression}, {digits}), 9)"
            case Family.ROW | Family.COLLECTION | Family.OTHER | Family.UNKNOWN:
                return expression
        # Otherwise a LEFT JOIN fills in 0 or '' where it finds no row.
        return f"toNullable({expression})"

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        match family_of(data_type):
            case Family.TIMESTAMP:
                return f"concat(toString({expression}, 'UTC'), ' UTC')"
            case Family.ROW | Family.COLLECTION:
                expression = f"toJSONString({expression})"
            case Family.TEXT | Family.OTHER | Family.UNKNOWN:
                expression = f"toString({expression})"
            case _:
                return expression
        return f"substringUTF8({expression}, 1, {characters})"

    def sampling(self, percent: int) -> Sampling:
        # SAMPLE needs a table that was made for it.
        return Sampling(condition=f"rand() % 100 < {percent}")

    def matches(self, expression: str, regex: str) -> str:
        return f"match({expression}, {self.literal(translate_pattern(regex, RE2))})"

    def is_nan(self, expression: str) -> str:
        return f"isNaN({expression})"

    def as_double(self, expression: str) -> str:
        return f"toFloat64({expression})"

    def value(self, text: str, data_type: str) -> str:
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.DECIMAL:
                # Digits with a point would be read as a float.
                scale = int(data_type.rpartition(",")[2].rstrip(")"))
                digits = f"{Decimal(text):.{scale}f}"
                return f"toDecimal256('{digits}', {scale})" if scale else digits
            case Family.DATE:
                return str((value - date(1970, 1, 1)).days)
            case Family.UUID:
                return f"toUUID('{value}')"
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        nanoseconds = microseconds(in_utc) * 1000 + int(finer_digits.ljust(3, "0"))
        return f"toDecimal128('{Decimal(nanoseconds).scaleb(-9):f}', 9)"


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote
