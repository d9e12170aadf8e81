"""What the SQL of most databases has in common."""

import math
import struct
from collections.abc import Sequence
from decimal import Decimal

from lakegraph.model.errors import Unsupported
from lakegraph.model.paths import TablePath
from lakegraph.sql.literals import read_literal
from lakegraph.sql.syntax import Syntax
from lakegraph.sql.type_families import Family, base_name, family_of


class DatabaseSyntax(Syntax):
    def table(self, path: TablePath) -> str:
        return self.identifier(path.schema, path.table)

    def literal(self, text: str) -> str:
        if "\0" in text:
            raise Unsupported("This database cannot compare text that holds a NUL character.")
        return super().literal(text)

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
        """An exponent makes it a float, where plain digits would be a decimal."""
        return repr(number) if "e" in repr(number) else f"{number!r}e0"


def _narrowed(number: float) -> float:
    """A `real` that was stored as 0.1 is widened to be compared, and is then not 0.1."""
    try:
        (narrow,) = struct.unpack("f", struct.pack("f", number))
    except OverflowError:
        return number
    return float(narrow) if math.isfinite(narrow) else number
