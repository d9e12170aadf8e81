"""Matches the Java regular expressions in connectors' configs, with a time limit.

They run in a child process, since nothing can interrupt `re` on a thread. The `regex` package has a
timeout, but only for matching. Its compiler unrolls counted repeats, so `((a{1000}){1000}){1000}`
would take gigabytes of the gateway's memory before any timeout applied.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from lakegraph.runtime.read_log import note_chance
from lakegraph.sources.kafka.connectors import regex_worker
from lakegraph.sources.kafka.connectors.config import Unresolved
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

_TOO_SLOW = "A regular expression takes longer than parse_seconds."

UNSUPPORTED = "A regular expression is not valid, or uses syntax that is not supported."
_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\p\{\w+\}|\\k<\w+>|\\.|\(\?<(?=[A-Za-z])|\[\^?\]?|&&|.", re.DOTALL
)
_REPLACEMENT = re.compile(r"\\(.)|\$\{(\w+)\}|\$([0-9]+)|([\\$])", re.DOTALL)
_PLAIN = re.compile(r"\^?((?:[\w#@ -]|\\?\.|\\[-$_])+)\$?")
# Names of topics are ASCII, so the Unicode classes are given only that part.
_CLASSES = {
    **dict.fromkeys(["Lower", "Ll"], "a-z"),
    **dict.fromkeys(["Upper", "Lu"], "A-Z"),
    **dict.fromkeys(["Alpha", "L"], "a-zA-Z"),
    **dict.fromkeys(["Digit", "N", "Nd"], "0-9"),
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Space": r"\s",
}
_OUTSIDE_CLASSES = {r"\z": r"\Z", r"\Z": "$", "(?<": "(?P<"}


class Matcher:
    """Matches Java patterns. Each list of them has `seconds` in all, however often it is used."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._seconds_left: dict[tuple[str, ...], float] = {}
        self._in_python = cache(in_python)
        self._child: subprocess.Popen[str] | None = None

    def matching(
        self, patterns: Sequence[str], texts: Iterable[str], *, ignores_case: bool = False
    ) -> set[str]:
        """Return the texts that one of the patterns matches from end to end."""
        if not patterns:
            return set()
        return set(self._request("matching", tuple(patterns), ignores_case, list(texts)))

    def matches(self, pattern: str, text: str) -> bool:
        return bool(self.matching([pattern], [text]))

    def rewritten(self, pattern: str, replacement: str, text: str) -> str | None:
        """Replace the first match if all of the text matches, as RegexRouter does, or else None."""
        if not (found := self._request("first", (pattern,), False, [text])):
            return None
        end, groups, named = found
        if len(result := expanded(replacement, groups, named) + text[end:]) > MAX_NAME_CHARACTERS:
            raise Unresolved("A replacement gives a name that is too long.")
        return result

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            with suppress(OSError), child:
                pass

    def _request(
        self, operation: str, patterns: tuple[str, ...], ignores_case: bool, texts: list[str]
    ) -> Any:
        if (left := self._seconds_left.setdefault(patterns, self._seconds)) < 0.001:
            note_chance()
            raise Unresolved(_TOO_SLOW)
        request = [operation, list(map(self._in_python, patterns)), ignores_case, texts, left]
        child = self._child = self._child or _start()
        assert child.stdin and child.stdout
        print(json.dumps(request), file=child.stdin, flush=True)
        if not (line := child.stdout.readline()):
            self.close()
            self._seconds_left[patterns] = 0
            note_chance()
            raise Unresolved(_TOO_SLOW)
        if not (reply := json.loads(line)):
            raise Unresolved(UNSUPPORTED)
        self._seconds_left[patterns] -= reply["seconds"]
        return reply["answer"]


def _start() -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-I", "-S", regex_worker.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def in_python(pattern: str) -> str:
    """Translate a Java pattern to Python's syntax, or refuse it if it has no equivalent."""
    pieces, is_in_class = [], False
    for token in _TOKEN.findall(pattern):
        if token == r"\v" or (is_in_class and (token == "&&" or token[0] == "[")):
            raise Unresolved(UNSUPPORTED)
        if token[0] == "[" or token == "]":
            is_in_class = token != "]"
        elif token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith(r"\p") and (members := _CLASSES.get(token[3:-1])):
            token = members if is_in_class else f"[{members}]"
        elif token.startswith(r"\k<"):
            token = f"(?P={token[3:-1]})"
        elif not is_in_class:
            token = _OUTSIDE_CLASSES.get(token, token)
        pieces.append(token)
    # Python takes flags only at the very start.
    return re.sub(r"^\^(\(\?i\))", r"\1^", "".join(pieces))


def expanded(replacement: str, groups: Sequence[str], named: Mapping[str, str]) -> str:
    """Expand a Java replacement string. `groups` starts with the whole match."""

    def filled(found: re.Match[str]) -> str:
        escaped, name, digits, _ = found.groups()
        if escaped or name in named:
            return escaped or named[name]
        # Java takes as many digits as still name a group: with one group, `$12` is `$1` and 2.
        for length in range(min(len(digits or ""), 9), 0, -1):
            if (number := int(digits[:length])) < len(groups):
                return groups[number] + digits[length:]
        raise Unresolved("A replacement names a group that its regular expression lacks.")

    return _REPLACEMENT.sub(filled, replacement)


def plain_name(pattern: str) -> str | None:
    """Return the one name that a pattern is meant for, if any. Its dots are seldom escaped."""
    found = _PLAIN.fullmatch(pattern)
    return found[1].replace("\\", "") if found else None
