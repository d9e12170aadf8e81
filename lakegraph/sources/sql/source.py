"""SQL scripts and query logs in files."""

from collections.abc import Iterator
from datetime import UTC, datetime

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.runtime.files import files_under
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import file_problem, part_of, with_few_problems
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.sql.log_fields import with_dates_settled
from lakegraph.sources.sql.log_rows import is_log, log_rows
from lakegraph.sources.sql.logs import Logs
from lakegraph.sources.sql.scripts import Scripts
from lakegraph.sources.sql.settings import SqlSettings

SCRIPT_SUFFIXES = (".sql", ".hql", ".ddl")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LOG_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")


def read(settings: SqlSettings, context: ReadContext) -> Iterator[Record | Problem]:
    try:
        files = files_under(settings.path, (*SCRIPT_SUFFIXES, *LOG_SUFFIXES))
    except LakegraphError as error:
        yield file_problem(settings.path, error.message)
        return
    scripts, logs = Scripts(settings, context), Logs(settings, context)
    reader = settings.files(context.limits)
    for file in files:
        name = file.name.lower().removesuffix(".gz")
        try:
            is_json = name.endswith(JSON_SUFFIXES)
            text = reader.read_unicode(file) if is_json else reader.read_text(file)
            if name.endswith(LOG_SUFFIXES) or (not name.endswith(SCRIPT_SUFFIXES) and is_log(text)):
                rows = log_rows(text, is_json=is_json)
                rows = with_dates_settled(rows, settings.date_order)
                yield from with_few_problems(file, logs.records(file, rows))
            else:
                scripts.add(file, text)
        except (BadInput, LimitExceeded) as error:
            yield file_problem(file, error.message)
    yield from scripts.records(datetime.now(UTC))
    yield Snapshot(covers=part_of(settings.path))


SQL = SourceKind(kind="sql", settings=SqlSettings, read=read)
