"""SQL scripts and query logs in files."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.files import files_under, read_text
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.sql.log_rows import is_log, log_rows
from lakegraph.sources.sql.logs import Logs
from lakegraph.sources.sql.problems import file_problem, part_of, with_few_problems
from lakegraph.sources.sql.scripts import Scripts
from lakegraph.sources.sql.settings import SqlSettings

SCRIPT_SUFFIXES = (".sql", ".hql", ".ddl")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LOG_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")
CHARACTERS_SNIFFED = 1024
STRAY_NULS = 2
_DECODED_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def read(settings: SqlSettings, context: ReadContext) -> Iterator[Record | Problem]:
    try:
        files = files_under(settings.path, (*SCRIPT_SUFFIXES, *LOG_SUFFIXES))
    except LakegraphError as error:
        yield file_problem(settings.path, error.message)
        return
    scripts, logs = Scripts(settings, context), Logs(settings, context)
    for file in files:
        name = file.name.lower().removesuffix(".gz")
        try:
            text = _text_of(file, context.limits)
            if name.endswith(LOG_SUFFIXES) or (not name.endswith(SCRIPT_SUFFIXES) and is_log(text)):
                rows = log_rows(text, is_json=name.endswith(JSON_SUFFIXES))
                yield from with_few_problems(file, logs.records(file, rows))
            else:
                scripts.add(file, text)
        except (BadInput, LimitExceeded) as error:
            yield file_problem(file, error.message)
    yield from scripts.records(datetime.now(UTC))
    yield Snapshot(covers=part_of(settings.path))


def _text_of(file: Path, limits: Limits) -> str:
    text = read_text(file, limits).rstrip().removesuffix("\x1a")
    if not text:
        raise BadInput("The file is empty.")
    if text.count("\0", 0, CHARACTERS_SNIFFED) > STRAY_NULS:
        raise BadInput("The file is binary, and not text.")
    if is_storable(text) or _DECODED_BEYOND_ASCII.search(text):
        return text
    # None of it is UTF-8, so it is taken for what Excel and Windows editors save by default.
    return text.encode(errors="surrogateescape").decode("cp1252", "replace")


SQL = SourceKind(kind="sql", settings=SqlSettings, read=read)
