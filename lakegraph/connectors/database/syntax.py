"""What the SQL of most databases has in common, and the translation of a rule's regex into it."""

import math
import re
import struct
from collections.abc import Mapping, Sequence
from decimal import Decimal

from lakegraph.model.errors import Unsupported
from lakegraph.model.paths import TablePath
from lakegraph.sql.literals import read_literal
from lakegraph.sql.syntax import Sampling, Syntax
from lakegraph.sql.types import Family, base_name, family_of

_FLAGS = re.compile(r"\(\?([ims]+)\)")
_ESCAPE = r"\\(?:[xuU]\{\w+\}|x\w\w|u\w{4}|U\w{8}|[pPb]\{[^}]*\}|[pP].|.)"
_REPEAT = r"(?:[*+?]|\{[\d, ]+\})\??"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[:\^?[a-z]+:\]|\[\^?\]?|\(\?P?<\w+>|\(\?.|(?:{_REPEAT})+|&&|--|~~|.", re.DOTALL
)
_SAME_ESCAPES = "AdDsSwWbBzafnrt"
# These match only ASCII in Rust, and every script in most databases.
_NAMED_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/\:-@\[-`\{-~",
    "[:space:]": r" \t-\r",
    "[:upper:]": "A-Z",
    "[:word:]": "0-9A-Za-z_",
    "[:xdigit:]": "0-9A-Fa-f",
}
_WORD, _SPACE = r"\pL\pM\p{Nd}\p{Pc}", r"\t-\r\x{85}\pZ"
# RE2's classes and word boundaries know only ASCII.
RE2 = {
    r"\b": None,
    r"\B": None,
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\w": f"[{_WORD}]",
    r"\W": f"[^{_WORD}]",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
}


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


def translate_pattern(
    regex: str, spellings: Mapping[str, str | None], code_point: str = r"\x{{{:x}}}"
) -> str:
    """Translate a regex, or raise `Unsupported`.

    `spellings` has the tokens that differ, with None for those that the database lacks.
    `code_point` formats a number as its escape. The result does not depend on the database's
    defaults for `.`, `^` and `$`, and its only flag is a leading `(?i)`.
    """
    start = _FLAGS.match(regex)
    flags = start[1] if start else ""
    spellings = {
        ".": r"(?:[^\n]|\n)" if "s" in flags else r"[^\n]",
        "^": r"\A",
        "$": spellings.get(r"\z", r"\z"),
        **(dict.fromkeys("^$") if "m" in flags else {}),
        **({r"\p": None} if "i" in flags else {}),
        **spellings,
    }
    parts, is_in_class = ["(?i)" * ("i" in flags)], False
    for token in _TOKEN.findall(regex, start.end() if start else 0):
        spelling: str | None = token
        if token[0] == "\\":
            spelling = _escape(token, spellings, code_point)
            if is_in_class and spelling and spelling[0] == "[":
                spelling = None if spelling[1] == "^" else spelling[1:-1]
        elif is_in_class:
            if token[0] == "[" or token in ("&&", "--", "~~"):
                spelling = _NAMED_CLASSES.get(token)
            is_in_class = token != "]"
        elif token[0] == "[":
            spelling, is_in_class = None if token.endswith(":]") else token, True
        elif token[0] in "*+?{":
            # Elsewhere a second `+` would make the first possessive.
            spelling = token.replace(" ", "") if re.fullmatch(_REPEAT, token) else None
        elif token.startswith("(?"):
            spelling = "(?:" if token[-1] in ":>" else None
        else:
            spelling = spellings.get(token, token)
        if spelling is None:
            raise Unsupported(f"This database's patterns have nothing for {token} in that place.")
        parts.append(spelling)
    return "".join(parts)


def _escape(token: str, spellings: Mapping[str, str | None], code_point: str) -> str | None:
    letter = token[1]
    if letter in "xuUv":
        return code_point.format(int(token[2:].strip("{}") or "b", 16))
    if letter in "pP":
        return spellings.get(r"\p", f"{token[:2]}{{{token[2:].strip('{}')}}}")
    if token[2:] or letter in "<>" or (letter.isalnum() and letter not in _SAME_ESCAPES):
        return None
    return spellings.get(token, token)
