"""The SQL of MySQL and of MariaDB. It means the same in every `sql_mode`."""

from datetime import datetime
from uuid import UUID

from lakegraph.connectors.database.syntax import DatabaseSyntax, translate_pattern
from lakegraph.sql.literals import is_zoned
from lakegraph.sql.types import Family, base_name, family_of


class MysqlSyntax(DatabaseSyntax):
    # By code point, and with trailing spaces. `utf8mb4_bin` ignores those.
    exact_collation = "utf8mb4_0900_bin"
    random = "rand()"

    def identifier(self, *parts: str) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def literal(self, text: str) -> str:
        if "\\" in text or "\0" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return super().literal(text)

    def compared(self, expression: str, data_type: str) -> str:
        match family_of(data_type):
            case Family.TEXT | Family.UUID:
                return f"CONVERT({expression} USING utf8mb4) COLLATE {self.exact_collation}"
            case Family.FLOAT:
                return self.as_double(expression)
            case Family.INTEGER | Family.BOOLEAN:
                # Beside a YEAR, 24 would be read as 2024.
                return f"({expression} + 0)"
        return expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        if base_name(data_type) == "varbinary":
            return f"concat('0x', lower(hex(left({expression}, {characters // 2}))))"
        match family_of(data_type):
            case Family.BOOLEAN:
                return f"CASE {expression} + 0 WHEN 1 THEN 'true' WHEN 0 THEN 'false' END"
            case Family.TIMESTAMP if is_zoned(data_type):
                return f"concat({expression}, ' UTC')"
            case Family.INTEGER | Family.DECIMAL | Family.FLOAT:
                return expression
        # As text, since Python has no day 0 and no hour 25.
        return f"left({expression}, {characters})"

    def matches(self, expression: str, regex: str) -> str:
        return f"({expression} REGEXP {self.literal(translate_pattern(regex, {}))})"

    def holds_nan(self, data_type: str) -> bool:
        return False

    def unpadded(self, expression: str) -> str:
        return f"rtrim({expression})"

    def value(self, text: str, data_type: str) -> str:
        if family_of(data_type) is Family.UUID:
            return self.literal(str(UUID(text)))
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        # The session's zone is UTC.
        return super().timestamp(in_utc, is_zoned=False)


class MariadbSyntax(MysqlSyntax):
    exact_collation = "utf8mb4_nopad_bin"
