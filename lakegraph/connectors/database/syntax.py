"""What the SQL of most databases has in common."""

import math
import struct
from collections.abc import Sequence
from decimal import Decimal

from lakegraph.model.errors import Unsupported
from lakegraph.model.paths import TablePath
from lakegraph.sql.literals import read_literal
from lakegraph.sql.syntax import Sampling, Syntax
from lakegraph.sql.type_families import Family, base_name, family_of


class DatabaseSyntax(Syntax):
    """The base syntax for a database, whose table names have no catalog."""

    # The SQL for a random number between 0 and 1.
    random = "random()"

    def table(self, path: TablePath) -> str:
        return self.identifier(path.schema, path.table)

    def literal(self, text: str) -> str:
        if "\0" in text:
            raise Unsupported("This database cannot compare text that holds a NUL character.")
        return super().literal(text)

    def sampling(self, percent: int) -> Sampling:
        # TABLESAMPLE and its likes fail on a view.
        return Sampling(condition=f"{self.random} < {percent / 100}")

    def together(self, expressions: Sequence[str]) -> str | None:
        return None

    def value(self, text: str, data_type: str) -> str:
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.DECIMAL:
                return f"{Decimal(text):f}"
            case Family.FLOAT:
                return self.double(_narrowed(value) if base_name(data_type) == "real" else value)
            case Family.TEXT if base_name(data_type) == "char":
                return self.literal(text.rstrip(" "))
        return super().value(text, data_type)

    def double(self, number: float) -> str:
        """Write a float literal. It needs an exponent, since plain digits would be a decimal."""
        return repr(number) if "e" in repr(number) else f"{number!r}e0"


def _narrowed(number: float) -> float:
    """Round to 32 bits. A `real` stored as 0.1 is widened for comparing, and is then not 0.1."""
    try:
        (narrow,) = struct.unpack("f", struct.pack("f", number))
    except OverflowError:
        return number
    return float(narrow) if math.isfinite(narrow) else number
