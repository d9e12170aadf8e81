"""Works out what lasts of a folder of migrations, which run in the order of their versions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.sql.lineage.library import DefinedRoutine
from lakegraph.sql.lineage.outcomes import settled
from lakegraph.sql.lineage.results import AnalysedStatement, TableName, folded
from lakegraph.sql.lineage.scripts import AnalysedScript

# Flyway's `V1.2__name`, a number or timestamp with `.up.sql`, or a timestamp alone. A short number
# alone is no version: `01_create.sql` and `99_drop.sql` are steps that people run as they please.
_VERSION = re.compile(r"V(\d+(?:[._]\d+)*)__|(\d+)_.*\.up\.sql|(\d{8,}|\d{4})[_-]", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d+)[_-]")
_UNDOING_FILE = re.compile(r"U\d[\d._]*__.*|.*\.down\.sql", re.IGNORECASE)
_UNDOING_SECTION = re.compile(r"^--\s*(?:\+goose |\+migrate |migrate:)down\b", re.I | re.M)


class Part(NamedTuple):
    """The statements of one file that are outside any routine, or else those of one routine."""

    file: Path
    statements: Sequence[AnalysedStatement]
    routine: DefinedRoutine | None = None


def lasting_parts(scripts: Mapping[Path, AnalysedScript]) -> list[Part]:
    """Settle each sequence of files as one script. A routine has only its last definition in it."""
    parts: list[Part] = []
    for files in in_sequences(scripts):
        own = [_statements_of(file, scripts[file]) for file in files]
        statements = iter(settled([statement for each in own for statement in each]))
        # By name, and then by the number of parameters, which tells overloads apart.
        routines: dict[TableName, dict[int, Part]] = {}
        for file, its_own in zip(files, own, strict=True):
            parts.append(Part(file, list(islice(statements, len(its_own)))))
            for name in _dropped_routines(file, scripts[file]):
                routines.pop(name, None)
            for routine, body in scripts[file].routines:
                overloads = routines.setdefault(folded(routine.name), {})
                # A package's overloads may differ only in their parameters' types.
                key = -routine.node.line if routine.package else len(routine.node.parameters)
                if routine.package and any(each.file != file for each in overloads.values()):
                    overloads.clear()
                overloads[key] = Part(file, body, routine)
        parts += [part for overloads in routines.values() for part in overloads.values()]
    return parts


def _statements_of(file: Path, script: AnalysedScript) -> list[AnalysedStatement]:
    """Return what a file adds to its sequence. One with no version can only redefine a view."""
    if is_versioned(file):
        return script.statements
    return [
        replace(each, analysis=replace(each.analysis, drops=(), renames=None, swaps=None))
        for each in settled(script.statements)
    ]


def _dropped_routines(file: Path, script: AnalysedScript) -> list[TableName]:
    dropped = (each.analysis.drops_routine for each in script.statements if is_versioned(file))
    return [folded(name) for name in dropped if name]


def without_undo(file: Path, text: str) -> str:
    """Leave out the part of a migration that undoes it."""
    return "" if _UNDOING_FILE.fullmatch(file.name) else _UNDOING_SECTION.split(text, 1)[0]


def is_versioned(file: Path) -> bool:
    return _VERSION.match(file.name) is not None


def in_sequences(files: Iterable[Path]) -> list[list[Path]]:
    """Group each folder's numbered files in the order that they run. Any other file is alone."""

    def sequence_of(file: Path) -> Path:
        return file.parent if _version(file) else file

    return [sorted(each, key=_version) for each in grouped(files, sequence_of).values()]


def _version(file: Path) -> tuple[int, ...]:
    found = _VERSION.match(file.name) or _NUMBERED.match(file.name)
    return tuple(map(int, re.findall(r"\d+", found[found.lastindex or 0]))) if found else ()
