"""What one parameter file says about tables. Every other parameter is passed over unread."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem
from lakegraph.sources.ogg.clauses import Clauses, Part, Pattern, read_name, read_statement
from lakegraph.sources.ogg.gaps import Gaps
from lakegraph.sources.ogg.lines import QUOTED, Line, Lines, Malformed
from lakegraph.sources.problems import line_problem

_PARAMETER = re.compile(r"[\s;]*(#?\w+)\s*(.*)")
_STATEMENT_START = re.compile(r"\s*(?:map|table)\s+[^\s=]", re.IGNORECASE)
_TABLE_OR_MAP = re.compile(r"[\s;]*(?:map|table)\b", re.IGNORECASE)
_FIRST_WORD = re.compile(rf"(?:{QUOTED}|[^\s,;])*")
_SEMICOLON = re.compile(rf"{QUOTED}|(;)")
_ANY = Part("*", is_quoted=False)
# Each with how many parts its name leaves out at the end.
_EXCLUSIONS = {"TABLEEXCLUDE": 0, "MAPEXCLUDE": 0, "SCHEMAEXCLUDE": 1, "CATALOGEXCLUDE": 2}
_TRAILS = ("EXTTRAIL", "RMTTRAIL", "EXTFILE", "RMTFILE")


class Statement(NamedTuple):
    line: int
    # An Extract's TABLE, and not a Replicat's MAP.
    is_capture: bool
    source: Pattern
    clauses: Clauses
    text: str
    # Those of its trail. Later lines can add to them.
    exclusions: list[Pattern]


@dataclass
class Process:
    file: Path
    name: str
    statements: list[Statement] = field(default_factory=list)
    # Those that hold for every trail.
    exclusions: list[Pattern] = field(default_factory=list)
    excludes_only_wildcards: bool = False
    # It has a COLMATCH, which may map any column.
    is_opaque: bool = False
    problems: list[Problem] = field(default_factory=list)
    gaps: list[Gaps] = field(default_factory=list)
    # EXTRACT or REPLICAT, where the file says.
    kind: str = ""

    @property
    def renames(self) -> bool:
        return any(each.is_capture and each.clauses.target for each in self.statements)


def read_process(file: Path, reader: Files) -> Process:
    process, lines = Process(file, file.stem), Lines(file, reader)
    try:
        _Reader(process, lines.read()).read()
    except Malformed as error:
        process.problems.append(line_problem(file, error.line, error.cause))
        process.gaps.append(Gaps.in_text("\n".join(lines.texts)))
    for number in lines.not_included:
        cause = "The file that it includes is not beside it, so its tables and macros are unknown."
        process.problems.append(line_problem(file, number, cause, is_minor=True))
    if any(problem.is_minor for problem in process.problems):
        # An include or a macro is missing.
        process.gaps.append(Gaps.in_text(process.kind))
    return process


class _Reader:
    def __init__(self, process: Process, lines: Iterable[Line]) -> None:
        self._process = process
        self._lines = deque(lines)
        self._catalog: Pattern = ()
        self._exclusions = process.exclusions
        # The lines of the parameter that is being read.
        self._taken: list[str] = []

    def read(self) -> None:
        process, is_misread = self._process, False
        whole = "\n".join(line.text for line in self._lines)
        while self._lines:
            line = self._lines.popleft()
            self._taken = [line.text]
            try:
                if parameter := _PARAMETER.match(line.text):
                    self._parameter(parameter[1].upper(), parameter[2], line.number)
            except Malformed as error:
                process.problems.append(line_problem(process.file, error.line, error.cause))
                process.gaps.append(Gaps.in_text("\n".join(self._taken)))
                is_misread |= not _TABLE_OR_MAP.match(line.text)
        # Without an exclusion or a catalog, its other statements would select the wrong tables.
        if is_misread:
            process.statements.clear()
            process.gaps.append(Gaps.in_text(whole))

    def _parameter(self, keyword: str, rest: str, line: int) -> None:
        process, word = self._process, _FIRST_WORD.findall(rest)[0]
        if keyword in ("TABLE", "MAP"):
            text = self._up_to_semicolon(keyword, rest, line)
            source, clauses = read_statement(text, line)
            if keyword == "MAP" and clauses.target is None:
                raise Malformed(line, "The MAP has no TARGET.")
            said = (self._in_catalog(source), clauses, text, self._exclusions)
            process.statements.append(Statement(line, keyword == "TABLE", *said))
        elif keyword in ("EXTRACT", "REPLICAT") and re.fullmatch(r"\w{1,64}", word):
            process.name, process.kind = word, keyword
        elif keyword == "SOURCECATALOG":
            self._catalog = read_name(word, line)[:1]
        elif keyword in _EXCLUSIONS:
            pattern = read_name(word, line) + (_ANY,) * _EXCLUSIONS[keyword]
            self._exclusions.append(self._in_catalog(pattern))
        elif keyword in _TRAILS:
            self._exclusions = []
        elif keyword.startswith("#"):
            cause = "The macro is not defined, so any tables that it names are unknown."
            process.problems.append(line_problem(process.file, line, cause, is_minor=True))
        process.excludes_only_wildcards |= keyword == "EXCLUDEWILDCARDOBJECTSONLY"
        process.is_opaque |= keyword == "COLMATCH"

    def _up_to_semicolon(self, keyword: str, text: str, line: int) -> str:
        texts, number = [], line
        while not (end := next((it for it in _SEMICOLON.finditer(text) if it[1]), None)):
            if not self._lines or _STATEMENT_START.match(self._lines[0].text):
                raise Malformed(line, f"The {keyword} does not end with a semicolon.")
            texts.append(text)
            number, text = self._lines.popleft()
            self._taken.append(text)
        self._lines.appendleft(Line(number, text[end.end() :]))
        return "\n".join([*texts, text[: end.start()]])

    def _in_catalog(self, pattern: Pattern) -> Pattern:
        return self._catalog + pattern if len(pattern) == 2 else pattern
