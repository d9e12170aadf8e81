"""The members of a row type, from the text that Trino shows for it.

This is not SQL, so sqlglot cannot read it: Trino 434 leaves the quotes off a field's name, as in
`row(post code varchar)`.
"""

import re

from lakegraph.model.entities import Field
from lakegraph.sql.type_families import Family, family_of

_CONTAINER = re.compile(r"(row|array|map)\((.*)\)", re.IGNORECASE | re.DOTALL)
_TYPE = re.compile(
    r"(?:row|array|map)\(.*\)|interval \w+ to \w+|double precision"
    r"|\w+(?:\([\w, ]*\))?(?: with(?:out)? time zone)?",
    re.IGNORECASE | re.DOTALL,
)
_QUOTED_MEMBER = re.compile(r'"((?:[^"]|"")*)" (.+)', re.DOTALL)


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
    container = _CONTAINER.fullmatch(data_type.strip())
    if not container:
        return ()
    arguments = _split_arguments(container[2])
    if container[1].lower() != "row":
        return distinct_members(*map(_members, arguments))
    members = [_name_and_type(argument, index) for index, argument in enumerate(arguments)]
    return tuple(Field(name, type_, members=_members(type_)) for name, type_ in members)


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
