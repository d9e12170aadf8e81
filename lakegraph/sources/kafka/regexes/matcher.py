"""Runs users' patterns in a child process, since nothing can interrupt `re` on a thread.

The `regex` package has a timeout, but only for matching. Its compiler unrolls counted repeats, so
`((a{1000}){1000}){1000}` would take gigabytes of the gateway's memory before any timeout applied.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from lakegraph.sources.kafka.regexes import worker
from lakegraph.sources.kafka.regexes.syntax import UNSUPPORTED, expanded, in_python
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

_TOO_SLOW = "A regular expression takes longer than parse_seconds."


class Matcher:
    """Each list of patterns has `seconds` in all, however many names it is tried on."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._left: dict[tuple[str, ...], float] = {}
        self._in_python = cache(in_python)
        self._child: subprocess.Popen[str] | None = None

    def matching(
        self, patterns: Sequence[str], texts: Iterable[str], *, ignores_case: bool = False
    ) -> set[str]:
        """Those that some pattern matches from end to end."""
        if not patterns:
            return set()
        return set(self._ask("matching", tuple(patterns), ignores_case, list(texts)))

    def matches(self, pattern: str, text: str) -> bool:
        return bool(self.matching([pattern], [text]))

    def rewritten(self, pattern: str, replacement: str, text: str) -> str | None:
        """As RegexRouter: if all of the text matches, its first match, maybe less, is replaced."""
        if not (found := self._ask("first", (pattern,), False, [text])):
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

    def _ask(
        self, question: str, patterns: tuple[str, ...], ignores_case: bool, texts: list[str]
    ) -> Any:
        if (left := self._left.setdefault(patterns, self._seconds)) < 0.001:
            raise Unresolved(_TOO_SLOW)
        request = [question, list(map(self._in_python, patterns)), ignores_case, texts, left]
        child = self._child = self._child or _start()
        assert child.stdin and child.stdout
        print(json.dumps(request), file=child.stdin, flush=True)
        if not (line := child.stdout.readline()):
            self.close()
            self._left[patterns] = 0
            raise Unresolved(_TOO_SLOW)
        if not (reply := json.loads(line)):
            raise Unresolved(UNSUPPORTED)
        self._left[patterns] -= reply["seconds"]
        return reply["answer"]


def _start() -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-I", "-S", worker.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
