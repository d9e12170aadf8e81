"""PostgreSQL's SQL."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.connectors.database.syntax import DatabaseSyntax, translate_pattern
from lakegraph.model.paths import TablePath
from lakegraph.sql.literals import is_zoned, wall_time
from lakegraph.sql.types import Family, base_name, family_of

_PATTERNS = {r"\b": r"\y", r"\B": r"\Y", r"\z": r"\Z", r"\p": None}
_NAMES_ITS_READER = "current_user|current_role|session_user|current_setting|pg_has_role|_privilege"


class PostgresqlSyntax(DatabaseSyntax):
    can_profile = True

    def literal(self, text: str) -> str:
        # An escape string means the same whatever `standard_conforming_strings` is.
        return "E" * ("\\" in text) + super().literal(text.replace("\\", "\\\\"))

    def has_row_filter(self, table: TablePath) -> str:
        relation = f"CAST({self.literal(self.table(table))} AS regclass)"
        return f"""EXISTS (
            WITH RECURSIVE behind (oid) AS (
                SELECT CAST({relation} AS oid)
                UNION
                SELECT d.refobjid FROM behind
                JOIN pg_catalog.pg_rewrite r ON r.ev_class = behind.oid
                JOIN pg_catalog.pg_depend d ON d.objid = r.oid
                    AND d.classid = CAST('pg_rewrite' AS regclass)
                    AND d.refclassid = CAST('pg_class' AS regclass))
            SELECT FROM behind JOIN pg_catalog.pg_class c USING (oid)
            WHERE row_security_active(oid)
                OR (c.relkind = 'v' AND pg_get_viewdef(oid) ~* '{_NAMES_ITS_READER}'))"""

    def compared(self, expression: str, data_type: str) -> str:
        match family_of(data_type):
            case Family.TEXT:
                # By code point, whatever order an enum, citext or the column's collation has.
                return f'CAST({expression} AS text) COLLATE "C"'
            case Family.TIME if is_zoned(data_type):
                return f"CAST({expression} AT TIME ZONE 'UTC' AS time)"
        return f"CAST({expression} AS jsonb)" if data_type == "json" else expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Format every value on the server, since Python has no infinite date."""
        if base_name(data_type) == "varbinary":
            return f"'0x' || encode(substr({expression}, 1, {characters // 2}), 'hex')"
        if family_of(data_type) is Family.TIMESTAMP and is_zoned(data_type):
            return f"CAST({expression} AT TIME ZONE 'UTC' AS text) || ' UTC'"
        if family_of(data_type) is Family.COLLECTION:
            expression = f"to_json({expression})"
        return f"substr(CAST({expression} AS text), 1, {characters})"

    def matches(self, expression: str, regex: str) -> str:
        # Under "C", no letter beyond ASCII has a class or a case.
        pattern = self.literal(translate_pattern(regex, _PATTERNS, r"\U{:08x}"))
        return f'(({expression}) COLLATE "default" ~ {pattern})'

    def holds_nan(self, data_type: str) -> bool:
        return family_of(data_type) in (Family.FLOAT, Family.DECIMAL)

    def is_nan(self, expression: str) -> str:
        return f"{expression} = 'NaN'"

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS double precision)"

    def materialized(self, name: str, query: str) -> str:
        return f"{name} AS MATERIALIZED (\n{query})"

    def double(self, number: float) -> str:
        return self.as_double(f"'{number!r}'")

    def together(self, expressions: Sequence[str]) -> str:
        return f"ROW({', '.join(expressions)})"

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc)
        return f"TIMESTAMPTZ '{text}+00'" if is_zoned else f"TIMESTAMP '{text}'"
