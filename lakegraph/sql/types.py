"""Column types: their families across engines, and nested types as Trino spells them.

sqlglot cannot read a nested type: Trino 434 leaves the quotes off a field's name, as in
`row(post code varchar)` and `row(Last, First varchar)`. So a name runs up to the first type.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.paths import column_path

_OPENING = re.compile(r"\s*(row|array|map)\(", re.IGNORECASE)
_SCALAR = re.compile(
    r"\s*(interval \w+ to \w+|double precision|\w+(?:\([\w, ]*\))?(?: with(?:out)? time zone)?)"
    r"(?=\s*[,)])",
    re.IGNORECASE,
)
_QUOTED_NAME = re.compile(r'\s*"((?:[^"]|"")*)" ')
_SEPARATOR = re.compile(r"\s*([,)])")
_SPACE = re.compile(r"(?<=\S) ")
# These Trino types belong to no `Family`.
_RARE_TYPES = re.compile(
    r"(?:p4)?hyperloglog|(?:set|q|t)digest|geometry|sphericalgeography|bingtile|objectid|unknown"
)


class Family(StrEnum):
    """The kind of value that a column type holds."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "floating-point number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    UUID = "UUID"
    ROW = "row"
    COLLECTION = "array or map"
    OTHER = "other"
    UNKNOWN = "unknown"


NUMBERS = frozenset({Family.INTEGER, Family.DECIMAL, Family.FLOAT})
INTEGER_BITS = {
    **dict.fromkeys(["tinyint", "byte"], 8),
    **dict.fromkeys(["smallint", "short"], 16),
    **dict.fromkeys(["integer", "int"], 32),
    **dict.fromkeys(["bigint", "long"], 64),
}
_FAMILIES = {
    **dict.fromkeys(INTEGER_BITS, Family.INTEGER),
    **dict.fromkeys(["decimal", "numeric", "number"], Family.DECIMAL),
    **dict.fromkeys(["real", "float", "double"], Family.FLOAT),
    **dict.fromkeys(["varchar", "char", "string", "text"], Family.TEXT),
    **dict.fromkeys(["timestamp", "timestamp_ntz"], Family.TIMESTAMP),
    **dict.fromkeys(["row", "struct"], Family.ROW),
    **dict.fromkeys(["array", "map"], Family.COLLECTION),
    **dict.fromkeys(
        ["varbinary", "binary", "json", "variant", "interval", "ipaddress"], Family.OTHER
    ),
    "boolean": Family.BOOLEAN,
    "date": Family.DATE,
    "time": Family.TIME,
    "uuid": Family.UUID,
}


def base_name(data_type: str | None) -> str:
    return re.split(r"\W", (data_type or "").strip().lower(), maxsplit=1)[0]


def family_of(data_type: str | None) -> Family:
    return _FAMILIES.get(base_name(data_type), Family.UNKNOWN)


class Container(NamedTuple):
    # `row`, `array` or `map`.
    kind: str
    # A row's members, an array's element, or a map's key and value.
    parts: list[Field]


def container_of(data_type: str) -> Container | None:
    """Parse a row, array or map type. Returns None for other types and for unreadable text."""
    try:
        return _container(data_type)
    except (ValueError, RecursionError):
        return None


def members_of(data_type: str) -> tuple[Field, ...]:
    """Return a type's row members, looking through arrays and maps. Unreadable text has none."""
    try:
        return _members(data_type)
    except (ValueError, RecursionError):
        return ()


def split_arguments(text: str, tokens: re.Pattern[str]) -> list[str]:
    """Split another system's type arguments at the outermost commas that `tokens` finds."""
    arguments, depth, start = [], 0, 0
    for token in tokens.finditer(text):
        depth += (token[0] in ("<", "(")) - (token[0] in (">", ")"))
        if token[0] == "," and not depth:
            arguments.append(text[start : token.start()])
            start = token.end()
    return [*arguments, text[start:]]


def anonymous_name(index: int) -> str:
    return f"field{index}"


def distinct_members(*groups: tuple[Field, ...]) -> tuple[Field, ...]:
    """Merge the members of a map's key and value. If both have the same name, the value's wins."""
    return tuple({member.name: member for group in groups for member in group}.values())


def _members(data_type: str) -> tuple[Field, ...]:
    if (container := _container(data_type)) is None:
        return ()
    parts = [part._replace(members=_members(part.data_type or "")) for part in container.parts]
    if container.kind == "row":
        return tuple(parts)
    return distinct_members(*(part.members for part in parts))


def _container(data_type: str) -> Container | None:
    if not _OPENING.match(data_type):
        return None
    try:
        return _Reader(data_type, takes_any_word=False).whole()
    except ValueError:
        return _Reader(data_type, takes_any_word=True).whole()


@dataclass
class _Reader:
    """A parser for one type's text. It raises ValueError on text that it cannot read."""

    text: str
    # Whether an unknown word may be read as a type, instead of as part of the next name.
    takes_any_word: bool
    at: int = 0

    def whole(self) -> Container:
        container = self._container()
        if container is None or self.text[self.at :].strip():
            raise ValueError(self.text)
        return container

    def _container(self) -> Container | None:
        if not (opening := _OPENING.match(self.text, self.at)):
            return None
        self.at, kind = opening.end(), opening[1].lower()
        parts = self._row() if kind == "row" else self._arguments()
        if kind != "row" and len(parts) != (2 if kind == "map" else 1):
            raise ValueError(self.text)
        return Container(kind, parts)

    def _arguments(self) -> list[Field]:
        parts = []
        while data_type := self._type(any_word=True):
            parts.append(Field("", data_type))
            if self._is_closed():
                return parts
        raise ValueError(self.text)

    def _row(self) -> list[Field]:
        members: list[Field] = []
        # Types with no name that come before a name, as in `date, time varchar`, are part of it.
        named_count, name_start = 0, self.at
        while True:
            if quoted := _QUOTED_NAME.match(self.text, self.at):
                self.at = quoted.end()
                members.append(Field(quoted[1].replace('""', '"'), self._type(any_word=True)))
                named_count = len(members)
            elif data_type := self._type(any_word=False):
                members.append(Field(anonymous_name(len(members)), data_type))
            else:
                members[named_count:] = [self._named(name_start)]
                named_count = len(members)
            if self._is_closed():
                return members
            if named_count == len(members):
                name_start = self.at

    def _named(self, start: int) -> Field:
        for space in _SPACE.finditer(self.text, self.at + 1):
            self.at = space.end()
            if data_type := self._type(any_word=self.takes_any_word):
                return Field(self.text[start : space.start()].lstrip(), data_type)
        raise ValueError(self.text)

    def _type(self, *, any_word: bool) -> str | None:
        start = self.at
        if not self._container():
            found = _SCALAR.match(self.text, start)
            if not found or not (any_word or _is_known(found[1])):
                return None
            self.at = found.end()
        return self.text[start : self.at].strip()

    def _is_closed(self) -> bool:
        if not (separator := _SEPARATOR.match(self.text, self.at)):
            raise ValueError(self.text)
        self.at = separator.end()
        return separator[1] == ")"


def _is_known(data_type: str) -> bool:
    is_rare = _RARE_TYPES.fullmatch(base_name(data_type))
    return bool(is_rare) or family_of(data_type) is not Family.UNKNOWN


def row_of(fields: Iterable[Field]) -> Field:
    """Build a row type. Here and below, a type is a `Field` with no name yet."""
    members = tuple(fields)
    texts = (f"{column_path([each.name])} {each.data_type}" for each in members)
    return Field("", f"row({', '.join(texts)})", members=members)


def array_of(element: Field) -> Field:
    return Field("", f"array({element.data_type})", members=element.members)


def map_of(key: Field, value: Field) -> Field:
    members = distinct_members(key.members, value.members)
    return Field("", f"map({key.data_type}, {value.data_type})", members=members)
