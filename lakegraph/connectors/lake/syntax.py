"""The SQL of the query engine inside the `deltalake` library, which is DataFusion."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.model.paths import TablePath, qualified_name
from lakegraph.sql.syntax import Sampling, Syntax, identifier, literal
from lakegraph.sql.types import Family, family_of


class LakeSyntax(Syntax):
    can_profile = True

    def table(self, path: TablePath) -> str:
        return identifier(qualified_name(path[1:]))

    def column(self, alias: str, parts: Sequence[str]) -> str:
        name, present = f"{alias}.{identifier(parts[0])}", []
        for member in parts[1:]:
            present.append(f"{name} IS NOT NULL")
            name += f"[{literal(member)}]"
        # A required field of a null struct would read as whatever its buffer holds.
        return f"CASE WHEN {' AND '.join(present)} THEN {name} END" if present else name

    def compared(self, expression: str, data_type: str) -> str:
        # Floats are compared by their bits, and the sum makes -0.0 into 0.0.
        if family_of(data_type) is Family.FLOAT:
            return f"({expression} + {self.value('0', data_type)})"
        return expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        # Python would widen a float, and has no year beyond 9999.
        if family_of(data_type) in (Family.FLOAT, Family.DATE, Family.TIMESTAMP):
            return f"CAST({expression} AS varchar)"
        return super().shown(expression, data_type, characters)

    def sampling(self, percent: int) -> Sampling:
        return Sampling(condition=f"random() < {percent / 100}")

    def is_nan(self, expression: str) -> str:
        return f"isnan({expression})"

    def together(self, expressions: Sequence[str]) -> str:
        return f"struct({', '.join(expressions)})"

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        # A plain literal counts nanoseconds, and ends in 2262.
        zone = 'Some("UTC")' if is_zoned else "None"
        return f"arrow_cast({literal(in_utc.isoformat())}, 'Timestamp(Microsecond, {zone})')"
