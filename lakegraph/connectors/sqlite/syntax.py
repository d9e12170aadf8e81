"""SQLite's SQL. Any column can hold any value, so one that does not fit fails the comparison."""

from datetime import datetime

from lakegraph.connectors.database.syntax import DatabaseSyntax
from lakegraph.connectors.sqlite.functions import instant_text
from lakegraph.sql.literals import read_literal
from lakegraph.sql.syntax import Sampling
from lakegraph.sql.type_families import Family, family_of

# A number there could count seconds, milliseconds or Julian days, so only ISO text is read.
_READERS = {Family.DATE: "as_day", Family.TIME: "as_clock", Family.TIMESTAMP: "as_instant"}
_NUMBERS = "typeof({0}) IN ('integer', 'real')"
_FITS = {
    **dict.fromkeys([Family.INTEGER, Family.DECIMAL, Family.FLOAT], _NUMBERS),
    Family.BOOLEAN: "{0} IN (0, 1)",
    Family.TEXT: "typeof({0}) = 'text'",
}


class SqliteSyntax(DatabaseSyntax):
    def compared(self, expression: str, data_type: str) -> str:
        family = family_of(data_type)
        if family in _READERS:
            return f"{_READERS[family]}({expression})"
        if family not in _FITS:
            return f"{expression} COLLATE BINARY"
        # A CASE also sheds the column's collation.
        fits = f"{expression} IS NULL OR {_FITS[family].format(expression)}"
        return f"CASE WHEN {fits} THEN {expression} ELSE misfit() END"

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Show a value as it is stored, whatever its column's type."""
        is_long = f"typeof({expression}) IN ('text', 'blob')"
        cases = f"WHEN {is_long} AND length({expression}) > {characters} "
        cases += f"THEN substr({expression}, 1, {characters})"
        if family_of(data_type) is Family.BOOLEAN:
            cases += f" WHEN {expression} = 1 THEN 'true' WHEN {expression} = 0 THEN 'false'"
        return f"CASE {cases} ELSE {expression} END"

    def sampling(self, percent: int) -> Sampling:
        return Sampling(condition=f"abs(random() % 100) < {percent}")

    def matches(self, expression: str, regex: str) -> str:
        return f"({expression} REGEXP {self.literal(regex)})"

    def holds_nan(self, data_type: str) -> bool:
        return False

    def value(self, text: str, data_type: str) -> str:
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.BOOLEAN:
                # TRUE would mean a column of that name, if there were one.
                return str(int(value))
            case Family.DATE:
                return self.literal(value.isoformat())
            case Family.TIME:
                return self.literal(value.clock.isoformat("microseconds"))
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        return self.literal(instant_text(in_utc))
