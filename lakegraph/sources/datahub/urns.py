"""Parses and builds DataHub's URNs and field paths.

Unlike the gateway's URNs, DataHub's escape no dot or percent sign. A field path is `address.city`,
or in version 2 the same with types in between.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote_plus

from lakegraph.model.text import is_storable
from lakegraph.sources import coerce
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

MAX_ENCODED_BYTES = 512
_ESCAPES = {",": "%2C", "(": "%28", ")": "%29", "\u241f": "%E2%90%9F"}
_ESCAPING = str.maketrans(_ESCAPES)
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()}
_ESCAPE = re.compile("|".join(_CHARACTERS))
_URN = re.compile(r"urn:li:(\w+):(.+)", re.DOTALL)
_PUNCTUATION = re.compile(r"[(),]")
# The parts of each compound key: the type of a nested URN, or None for text.
_KEYS: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(
        ["dataset", "mlModel", "mlModelGroup", "mlModelDeployment"], ("dataPlatform", None, None)
    ),
    **dict.fromkeys(["mlFeatureTable", "dataPlatformInstance"], ("dataPlatform", None)),
    **dict.fromkeys(["chart", "dashboard", "mlFeature", "mlPrimaryKey"], (None, None)),
    "dataFlow": (None, None, None),
    "dataJob": ("dataFlow", None),
}

MAX_DEPTH = 50
_TYPED = re.compile(r"(?:^|(?<=\.))\[(?:version|key|type)=[^\]]*\]+(?:\.|$)")


class Urn(NamedTuple):
    type: str
    # The key's parts, unescaped. A nested URN is flattened, so a job starts with its flow's three.
    parts: tuple[str, ...]
    text: str

    @classmethod
    def parse(cls, text: object) -> "Urn | None":
        if not (found := _matched(text)):
            return None
        type_, key = found.groups()
        if type_ not in _KEYS:
            return cls(type_, (unescaped(key),), found[0])
        pieces = list(_pieces(key))
        if len(pieces) != len(_KEYS[type_]) or not all(map(str.strip, pieces)):
            return None
        parts: list[str] = []
        for piece, nested_type in zip(pieces, _KEYS[type_], strict=True):
            if nested_type is None:
                parts.append(unescaped(piece))
            elif (nested := cls.parse(piece)) and nested.type == nested_type:
                parts += nested.parts
            else:
                return None
        return cls(type_, tuple(parts), found[0])


def field_in(text: object) -> tuple[Urn, str] | None:
    """Return the parent and the field path of a `schemaField` URN."""
    found = _matched(text)
    pieces = list(_pieces(found[2])) if found and found[1] == "schemaField" else []
    parent = Urn.parse(pieces[0]) if pieces[1:] else None
    return (parent, unescaped(",".join(pieces[1:]))) if parent else None


def dataset_urn(platform: str, name: str, env: str) -> str:
    return f"urn:li:dataset:({simple_urn('dataPlatform', platform)},{escaped(name)},{env})"


def field_urn(dataset: str, field_path: str) -> str:
    return f"urn:li:schemaField:({dataset},{escaped(field_path)})"


def is_too_long(urn: str) -> bool:
    """Check whether GMS would refuse the URN as too long, which fails its whole batch."""
    return len(quote_plus(urn)) > MAX_ENCODED_BYTES


def simple_urn(type_: str, id_: str) -> str:
    """Build the URN of a type whose key is a single string, such as `tag`."""
    return f"urn:li:{type_}:{escaped(id_)}"


def escaped(text: str) -> str:
    return text.translate(_ESCAPING)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: _CHARACTERS[found[0]], text) if "%" in text else text


def _matched(text: object) -> re.Match[str] | None:
    if isinstance(text, str) and len(text) <= MAX_NAME_CHARACTERS and is_storable(text):
        return _URN.fullmatch(text)
    return None


def _pieces(key: str) -> Iterator[str]:
    """Split a key like `(a,b)`. It accepts balanced parentheses, which old clients left as is."""
    if not key.startswith("(") or not key.endswith(")") or key.count("(") != key.count(")"):
        return
    depth, start = 0, 1
    for mark in _PUNCTUATION.finditer(key, 1, len(key) - 1):
        if mark[0] != ",":
            depth += 1 if mark[0] == "(" else -1
        elif depth == 0:
            yield key[start : mark.start()]
            start = mark.end()
    yield key[start:-1]


def column_of(field_path: object) -> ColumnPath:
    """Return the column in a field path, or () if it names none, as for a topic of strings."""
    text = coerce.text(field_path) or ""
    if len(text) > MAX_NAME_CHARACTERS:
        return ()
    plain = _TYPED.sub("", text).removesuffix(".") if text.startswith("[version=") else text
    parts = tuple(plain.split("."))
    if all(parts) and len(parts) <= MAX_DEPTH:
        return parts
    return (plain,) if plain else ()


def is_in_key(field_path: object) -> bool:
    """Check whether the field is in the key of a message, and not in its value."""
    return isinstance(field_path, str) and "[key=true]" in field_path.lower()
