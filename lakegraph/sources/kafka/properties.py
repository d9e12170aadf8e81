"""Java's `.properties` format."""

import re
from collections.abc import Iterator

import javaproperties

from lakegraph.model.errors import BadInput


def read_properties(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for number, line in _joined_lines(text):
        try:
            entries = javaproperties.loads(line)
        except javaproperties.InvalidUEscapeError:
            # Its own message quotes the line, which can hold a password.
            raise BadInput(f"A \\u lacks its four hex digits at line {number}.") from None
        found |= {_whole(key): _whole(value) for key, value in entries.items()}
    return found


def _whole(text: str) -> str:
    """Replace half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Join continued lines. javaproperties counts no lines, and joins them in quadratic time."""
    pieces: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        line = line.lstrip(" \t\f")
        if not pieces and line[:1] in ("", "#", "!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pieces += filter(None, [line[:-1]])
        else:
            yield number - len(pieces), "".join([*pieces, line])
            pieces = []
