"""Reads a parameter file as its process does: without comments, with includes and macros.

Lines hold passwords, so no problem ever quotes one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.runtime.files import Files, entries_of
from lakegraph.sources.problems import Malformed

MAX_NESTING = 16
MAX_EXPANDED_CHARACTERS = 20_000_000
QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_COMMENT = re.compile(rf"{QUOTED}|(--.*|^\s*comment(?:\s(?!\s*=).*)?$)", re.IGNORECASE)
_INCLUDE = re.compile(r"\s*(?:include|obey)\s+(\S.*)", re.IGNORECASE)
_MACRO_START = re.compile(r"\s*macro\s+#", re.IGNORECASE)
_MACRO_END = re.compile(r"\bend\s*;\s*$", re.IGNORECASE)
_MACRO_HEAD = re.compile(r"\s*macro\s+(#\w+)\s+(?:params\s*\(([^)]*)\)\s*)?begin\b", re.IGNORECASE)
_MACRO_NAME = re.compile(rf"{QUOTED}|(?<![\w#])(#\w+)")
_ARGUMENT_PART = re.compile(rf"{QUOTED}|.", re.DOTALL)


class Line(NamedTuple):
    # The line in the process's own file: for included text, the line that includes it.
    number: int
    text: str


class _Macro(NamedTuple):
    parameters: Sequence[str]
    body: str


class Preprocessor:
    def __init__(self, file: Path, reader: Files) -> None:
        self._file = file
        self._reader = reader
        self._macros: dict[str, _Macro] = {}
        self._characters = 0
        # All the text that was read, for when it cannot be made into lines.
        self.texts: list[str] = []
        # The lines whose file is not beside this one.
        self.not_included: list[int] = []

    def read(self) -> list[Line]:
        lines = list(self._without_definitions(self._read_file(self._file, None, 0)))
        return [
            Line(number, each)
            for number, text in _continued(lines)
            for each in self._expanded(text, number, 0).split("\n")
        ]

    def _read_file(self, file: Path, included_at: int | None, depth: int) -> Iterator[Line]:
        text = self._reader.read_text(file)
        self.texts.append(text)
        self._count(len(text), included_at or 1, depth)
        for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
            line = Line(included_at or number, _COMMENT.sub(lambda it: "" if it[1] else it[0], raw))
            if not (included := _INCLUDE.fullmatch(line.text)) or _is_a_clause(included[1]):
                yield line
                continue
            # Its folder is the server's, and is not followed.
            name = PureWindowsPath(included[1].strip(" \t\"';")).name.lower()
            beside = (f for f in entries_of(self._file.parent) if f.name.lower() == name)
            if not (found := next(beside, None)):
                self.not_included.append(line.number)
                continue
            try:
                yield from self._read_file(found, line.number, depth + 1)
            except Malformed:
                raise
            except BadInput as error:
                raise Malformed(line.number, f"{found.name}: {error.message}") from None

    def _without_definitions(self, lines: Iterator[Line]) -> Iterator[Line]:
        for line in lines:
            if not _MACRO_START.match(line.text):
                yield line
                continue
            texts = [line.text]
            while not (end := _MACRO_END.search(texts[-1])):
                if (following := next(lines, None)) is None:
                    raise Malformed(line.number, "The MACRO has no `END;`.")
                texts.append(following.text)
            text = "\n".join([*texts[:-1], texts[-1][: end.start()]])
            if not (head := _MACRO_HEAD.match(text)):
                raise Malformed(line.number, "The MACRO has no BEGIN.")
            parameters = re.findall(r"#\w+", (head[2] or "").lower())
            self._macros[head[1].lower()] = _Macro(parameters, text[head.end() :])

    def _expanded(self, text: str, number: int, depth: int) -> str:
        pieces, done = [], 0
        while self._macros and (found := _MACRO_NAME.search(text, done)):
            pieces.append(text[done : found.start()])
            if not (macro := self._macros.get((found[1] or "").lower())):
                pieces.append(found[0])
                done = found.end()
                continue
            arguments, done = _arguments(text, found.end(), number)
            body = _filled(macro, arguments, number)
            self._count(len(body) + 100, number, depth)
            pieces.append(self._expanded(body, number, depth + 1))
        return "".join([*pieces, text[done:]])

    def _count(self, characters: int, number: int, depth: int) -> None:
        self._characters += characters
        if depth > MAX_NESTING or self._characters > MAX_EXPANDED_CHARACTERS:
            cause = "Its includes or macros go round in a circle, or are too large."
            raise Malformed(number, cause)


def _is_a_clause(rest: str) -> bool:
    """Check whether an INCLUDE continues an earlier line, as in `DDL INCLUDE MAPPED`."""
    return bool(re.match(r"(?:all|mapped|unmapped|other|optype|obj\w+)(?:[\s,&]|$)", rest, re.I))


def _continued(lines: Iterable[Line]) -> Iterator[Line]:
    begun: list[Line] = []
    for line in (*lines, Line(0, "")):
        text = line.text.rstrip()
        begun.append(line._replace(text=text.removesuffix("&")))
        if not text.endswith("&"):
            yield Line(begun[0].number, " ".join(each.text for each in begun))
            begun = []


def _arguments(text: str, start: int, number: int) -> tuple[list[str], int]:
    """Return a macro call's arguments, and where they end. Braces keep a list together as one."""
    if not (opening := re.compile(r"\s*\(").match(text, start)):
        return [], start
    arguments, depth = [""], 0
    for part in _ARGUMENT_PART.finditer(text, opening.end()):
        if part[0] == ")" and not depth:
            return [each.strip().strip("{}") for each in arguments if each.strip()], part.end()
        depth += (part[0] in "({") - (part[0] in ")}")
        if part[0] == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += part[0]
    raise Malformed(number, "A macro's arguments must close on their line.")


def _filled(macro: _Macro, arguments: Sequence[str], number: int) -> str:
    if len(arguments) != len(macro.parameters):
        raise Malformed(number, f"The macro takes {len(macro.parameters)} arguments.")
    values = dict(zip(macro.parameters, arguments, strict=True))
    return re.sub(r"#\w+", lambda found: values.get(found[0].lower(), found[0]), macro.body)
