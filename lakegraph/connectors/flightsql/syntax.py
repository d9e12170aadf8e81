"""The SQL of the engines that are served over Flight SQL."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.connectors.database.syntax import RE2, DatabaseSyntax, translate_pattern
from lakegraph.connectors.lake.syntax import LakeSyntax
from lakegraph.model.errors import Unsupported
from lakegraph.model.paths import TablePath
from lakegraph.sql.literals import wall_time
from lakegraph.sql.syntax import Sampling, Syntax
from lakegraph.sql.types import Family, family_of


class InCatalog(Syntax):
    """A syntax that qualifies each table with the connection's catalog."""

    def __init__(self, catalog: str | None) -> None:
        self._catalog = [catalog] if catalog else []

    def table(self, path: TablePath) -> str:
        return self.identifier(*self._catalog, path.schema, path.table)


class StandardSyntax(InCatalog, DatabaseSyntax):
    """Standard SQL, for an unknown engine. Text is compared as that engine compares it."""

    def literal(self, text: str) -> str:
        if "\\" in text:
            # Some engines read it as an escape, and the text could then end the literal.
            raise Unsupported("Text with a backslash needs the connection's `dialect`.")
        return super().literal(text)

    def identifier(self, *parts: str) -> str:
        if any("\\" in part for part in parts):
            raise Unsupported("A name with a backslash needs the connection's `dialect`.")
        return super().identifier(*parts)

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        return expression

    def sampling(self, percent: int) -> Sampling:
        raise Unsupported("A sample needs the connection's `dialect`.")

    def matches(self, expression: str, regex: str) -> str:
        raise Unsupported("A pattern needs the connection's `dialect`.")

    def is_nan(self, expression: str) -> str:
        # Engines differ on whether it is equal to itself, or above every number.
        return f"({expression} <> {expression} OR {expression} = CAST('NaN' AS double))"

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc) + finer_digits
        return f"TIMESTAMP WITH TIME ZONE '{text}+00:00'" if is_zoned else f"TIMESTAMP '{text}'"


class DuckDbSyntax(InCatalog, DatabaseSyntax):
    def compared(self, expression: str, data_type: str) -> str:
        if family_of(data_type) is Family.TEXT:
            # By code point, whatever order an enum or the column's collation has.
            return f'(CAST({expression} AS varchar) COLLATE "binary")'
        return expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Cast text to varchar first, since an enum is described as text too."""
        if family_of(data_type) is Family.TEXT:
            expression = f"CAST({expression} AS varchar)"
        return super().shown(expression, data_type, characters)

    def matches(self, expression: str, regex: str) -> str:
        return f"regexp_matches({expression}, {self.literal(translate_pattern(regex, RE2))})"

    def is_nan(self, expression: str) -> str:
        return f"isnan({expression})"

    def together(self, expressions: Sequence[str]) -> str:
        return f"row({', '.join(expressions)})"

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc) + finer_digits
        if is_zoned:
            return f"TIMESTAMPTZ '{text}+00'"
        return f"{'TIMESTAMP_NS' if finer_digits else 'TIMESTAMP'} '{text}'"


class DataFusionSyntax(InCatalog, LakeSyntax):
    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        if finer_digits:
            raise Unsupported("A time cannot be compared more finely than to the microsecond.")
        return super().timestamp(in_utc, is_zoned=is_zoned)


SYNTAXES: dict[str, type[InCatalog]] = {
    "standard": StandardSyntax,
    "duckdb": DuckDbSyntax,
    "datafusion": DataFusionSyntax,
}
