"""The members of a row type, from the text that Trino shows for it.

This is not SQL, so sqlglot cannot read it: Trino 434 leaves the quotes off a field's name, as in
`row(post code varchar)`.
"""

import re
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.sql.type_families import Family, family_of

_CONTAINER = re.compile(r"(row|array|map)\((.*)\)", re.IGNORECASE | re.DOTALL)
_TYPE = re.compile(
    r"(?:row|array|map)\(.*\)|interval \w+ to \w+|double precision"
    r"|\w+(?:\([\w, ]*\))?(?: with(?:out)? time zone)?",
    re.IGNORECASE | re.DOTALL,
)
_QUOTED_MEMBER = re.compile(r'"((?:[^"]|"")*)" (.+)', re.DOTALL)


class Container(NamedTuple):
    # `row`, `array` or `map`.
    kind: str
    # A row's members, an array's element, or a map's key and value.
    parts: list[Field]


def container_of(data_type: str) -> Container | None:
    """None for any other type, and for text that cannot be read."""
    try:
        return _container(data_type)
    except ValueError:
        return None


def members_of(data_type: str) -> tuple[Field, ...]:
    """Looks through arrays and maps. Text that cannot be read has no members."""
    try:
        return _members(data_type)
    except (ValueError, RecursionError):
        return ()


def distinct_members(*groups: tuple[Field, ...]) -> tuple[Field, ...]:
    """The members of a map's key and value. Where both have a name, it means the value's."""
    return tuple({member.name: member for group in groups for member in group}.values())


def _members(data_type: str) -> tuple[Field, ...]:
    if (container := _container(data_type)) is None:
        return ()
    parts = [part._replace(members=_members(part.data_type or "")) for part in container.parts]
    return (
        tuple(parts) if container.kind == "row" else distinct_members(*(p.members for p in parts))
    )


def _container(data_type: str) -> Container | None:
    if not (found := _CONTAINER.fullmatch(data_type.strip())):
        return None
    kind, arguments = found[1].lower(), _split_arguments(found[2])
    if kind != "row":
        return Container(kind, [Field("", argument) for argument in arguments])
    return Container(kind, [Field(*_name_and_type(each, at)) for at, each in enumerate(arguments)])


def _name_and_type(member: str, index: int) -> tuple[str, str]:
    if quoted := _QUOTED_MEMBER.fullmatch(member):
        return quoted[1].replace('""', '"'), quoted[2]
    if _TYPE.fullmatch(member) and family_of(member) is not Family.UNKNOWN:
        return f"field{index}", member
    for space in re.finditer(" ", member):
        if _TYPE.fullmatch(member, space.end()):
            return member[: space.start()], member[space.end() :]
    raise ValueError(member)


def _split_arguments(text: str) -> list[str]:
    arguments, start, depth, in_quotes = [], 0, 0, False
    for position, character in enumerate(text):
        if character == '"':
            in_quotes = not in_quotes
        elif in_quotes:
            continue
        elif character in "()":
            depth += 1 if character == "(" else -1
        elif character == "," and depth == 0:
            arguments.append(text[start:position].strip())
            start = position + 1
    if depth or in_quotes:
        raise ValueError(text)
    return [*arguments, text[start:].strip()]
