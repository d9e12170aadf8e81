"""Reads what one parameter file says about tables. Every other parameter is skipped unread."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem
from lakegraph.sources.ogg.clauses import Clauses, Part, Pattern, read_name, read_statement
from lakegraph.sources.ogg.lines import QUOTED, Line, Preprocessor
from lakegraph.sources.problems import Malformed, error_problem, line_problem

_PARAMETER = re.compile(r"[\s;]*(#?\w+)\s*(.*)")
_STATEMENT_START = re.compile(r"\s*(?:map|table)\s+[^\s=]", re.IGNORECASE)
_TABLE_OR_MAP = re.compile(r"[\s;]*(?:map|table)\b", re.IGNORECASE)
_FIRST_WORD = re.compile(rf"(?:{QUOTED}|[^\s,;])*")
_SEMICOLON = re.compile(rf"{QUOTED}|(;)")
_ANY = Part("*", is_quoted=False)
# Each with how many parts its name leaves out at the end.
_EXCLUSIONS = {"TABLEEXCLUDE": 0, "MAPEXCLUDE": 0, "SCHEMAEXCLUDE": 1, "CATALOGEXCLUDE": 2}
_TRAILS = ("EXTTRAIL", "RMTTRAIL", "EXTFILE", "RMTFILE")

_APPLIES = re.compile(r"(?:^|;)[ \t]*(?:replicat|map)\b", re.IGNORECASE | re.MULTILINE)
_CAPTURES = re.compile(r"(?:^|;)[ \t]*(?:extract|table)\b", re.IGNORECASE | re.MULTILINE)
_RENAMES = re.compile(r"\btarget\b", re.IGNORECASE)
_PICKS_COLUMNS = re.compile(r"\b(?:cols|colsexcept|colmap)\b", re.IGNORECASE)


class Statement(NamedTuple):
    """One TABLE or MAP statement."""

    process: "Process"
    line: int
    # True for an Extract's TABLE, and False for a Replicat's MAP.
    is_capture: bool
    source: Pattern
    clauses: Clauses
    text: str
    # The exclusions of its trail. Later lines can add to them.
    exclusions: list[Pattern]


class Missing(NamedTuple):
    """The kinds of statement that unreadable text may hold, so their absence proves nothing."""

    maps: bool = False
    tables: bool = False
    # A TABLE that gives its table another name in the trail, and one that picks its columns.
    renames: bool = False
    columns: bool = False

    @classmethod
    def in_text(cls, text: str) -> Self:
        """Estimate what unparsed text holds. If it shows neither kind of process, it is both."""
        applies, captures = bool(_APPLIES.search(text)), bool(_CAPTURES.search(text))
        return cls(
            maps=applies or not captures,
            tables=captures or not applies,
            renames=captures and bool(_RENAMES.search(text)),
            columns=captures and bool(_PICKS_COLUMNS.search(text)),
        )


@dataclass(eq=False)
class Process:
    """An Extract or a Replicat, as its parameter file defines it."""

    file: Path
    name: str
    statements: list[Statement] = field(default_factory=list)
    # The exclusions that hold for every trail.
    exclusions: list[Pattern] = field(default_factory=list)
    excludes_only_wildcards: bool = False
    # True if it has a COLMATCH, which may map any column.
    is_opaque: bool = False
    problems: list[Problem] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)
    # EXTRACT or REPLICAT, where the file says.
    kind: str = ""

    @property
    def renames(self) -> bool:
        return any(each.is_capture and each.clauses.target for each in self.statements)


def read_process(file: Path, reader: Files) -> Process:
    process, lines = Process(file, file.stem), Preprocessor(file, reader)
    try:
        _Reader(process, lines.read()).read()
    except Malformed as error:
        process.problems.append(error_problem(file, error))
        process.missing.append(Missing.in_text("\n".join(lines.texts)))
    for number in lines.not_included:
        cause = "The file that it includes is not beside it, so its tables and macros are unknown."
        process.problems.append(line_problem(file, number, cause, is_minor=True))
    if any(problem.is_minor for problem in process.problems):
        # An include or a macro is missing.
        process.missing.append(Missing.in_text(process.kind))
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
                process.problems.append(error_problem(process.file, error))
                process.missing.append(Missing.in_text("\n".join(self._taken)))
                is_misread |= not _TABLE_OR_MAP.match(line.text)
        # Without an exclusion or a catalog, its other statements would select the wrong tables.
        if is_misread:
            process.statements.clear()
            process.missing.append(Missing.in_text(whole))

    def _parameter(self, keyword: str, rest: str, line: int) -> None:
        process, word = self._process, _FIRST_WORD.findall(rest)[0]
        if keyword in ("TABLE", "MAP"):
            text = self._up_to_semicolon(keyword, rest, line)
            source, clauses = read_statement(text, line)
            if keyword == "MAP" and clauses.target is None:
                raise Malformed(line, "The MAP has no TARGET.")
            details = (self._in_catalog(source), clauses, text, self._exclusions)
            process.statements.append(Statement(process, line, keyword == "TABLE", *details))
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
