"""Oracle's SQL. The session compares text by its bytes, and writes numbers with a point."""

import re
from collections.abc import Sequence
from datetime import datetime

from lakegraph.connectors.database.syntax import DatabaseSyntax
from lakegraph.model.errors import Unsupported
from lakegraph.sql.literals import is_zoned, wall_time
from lakegraph.sql.types import Family, base_name, family_of

_FLAGS = re.compile(r"\(\?([is]+)\)")
# The regex tokens that mean the same in Rust and in Oracle, which has no \b, \n or \x, and takes a
# backslash in a class literally.
_SHARED = re.compile(
    r"""\\[AzdDsSwW] | \\[^\w\s<>]
    | \[ \^?+ (?: (?!&&|--|~~) [^\\\[\]] )+ \]
    | \(\?: | \((?!\?) | \{\d+(?:,\d*)?\} | [^\\\[({]""",
    re.VERBOSE,
)
_ORACLE_TOKENS = {"^": r"\A", "$": r"\z", "(?:": "("}


class OracleSyntax(DatabaseSyntax):
    random = "DBMS_RANDOM.VALUE"

    def literal(self, text: str) -> str:
        """Escape what is not ASCII, which could become `?` in the database's character set."""
        if text.isascii():
            return super().literal(text)
        escaped = (
            each
            if each.isascii() and each != "\\"
            else "\\" + each.encode("utf-16-be").hex("\\", 2)
            for each in text
        )
        return f"UNISTR({super().literal(''.join(escaped))})"

    def aliased(self, source: str, alias: str, sampling: str = "") -> str:
        return f"{source} {alias}"

    def limited(self, items: str, clauses: Sequence[str], rows: int) -> str:
        return "\n".join([f"SELECT {items}", *clauses, f"FETCH FIRST {rows} ROWS ONLY"])

    def compared(self, expression: str, data_type: str) -> str:
        return self.unpadded(expression) if base_name(data_type) == "char" else expression

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Format times on the server, since the driver drops the zone and the nanoseconds."""
        if family_of(data_type) is Family.TIMESTAMP:
            # A DATE has no fraction to ask for.
            form = "YYYY-MM-DD HH24:MI:SS" + ".FF" * ("(0)" not in data_type)
            if is_zoned(data_type):
                return f"""TO_CHAR(SYS_EXTRACT_UTC({expression}), '{form} "UTC"')"""
            return f"TO_CHAR({expression}, '{form}')"
        match base_name(data_type):
            case "interval":
                return f"TO_CHAR({expression})"
            case "json":
                return f"JSON_SERIALIZE({expression} RETURNING CLOB)"
        return super().shown(expression, data_type, characters)

    def matches(self, expression: str, regex: str) -> str:
        pattern, flags = _oracle_pattern(regex)
        return f"REGEXP_LIKE({expression}, {self.literal(pattern)}, '{flags}')"

    def is_nan(self, expression: str) -> str:
        return f"{expression} = BINARY_DOUBLE_NAN"

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS BINARY_DOUBLE)"

    def double(self, number: float) -> str:
        return f"TO_BINARY_DOUBLE('{number!r}')"

    def unpadded(self, expression: str) -> str:
        """Strip trailing spaces, but keep one of a blank value, since empty text is NULL."""
        return f"NVL(RTRIM({expression}), SUBSTR({expression}, 1, 1))"

    def value(self, text: str, data_type: str) -> str:
        if family_of(data_type) is Family.TEXT and not text:
            # With a NULL among the values of NOT IN, no row would ever fail.
            raise Unsupported("Oracle stores empty text as NULL, so nothing can be equal to it.")
        if base_name(data_type) == "char":
            return self.literal(text.rstrip(" ") or " ")
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        text = wall_time(in_utc) + finer_digits
        return f"TIMESTAMP '{text}{' +00:00' * is_zoned}'"


def _oracle_pattern(regex: str) -> tuple[str, str]:
    """Translate a regex for REGEXP_LIKE, which is POSIX with a few of Perl's escapes."""
    start = _FLAGS.match(regex)
    flags, at, parts = start[1] if start else "", start.end() if start else 0, []
    while at < len(regex):
        if not (token := _SHARED.match(regex, at)):
            raise Unsupported(f"Oracle's patterns have nothing for what starts at {regex[at:][:8]}")
        parts.append(_ORACLE_TOKENS.get(token[0], token[0]))
        at = token.end()
    # An empty pattern would be NULL, and no row would fail.
    return "".join(parts) or r"\A", ("i" if "i" in flags else "c") + "n" * ("s" in flags)
