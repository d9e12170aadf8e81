"""The `sql` source: reads SQL scripts and query logs from files."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from lakegraph.model.settings import LocalPath
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.databases import Database
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.problems import cap_problems, file_problem, part_of, read_files
from lakegraph.sources.records import Record, Snapshot
from lakegraph.sources.sql.log_rows import is_log, log_rows, with_dates_settled
from lakegraph.sources.sql.logs import LogReader
from lakegraph.sources.sql.scripts import Scripts
from lakegraph.sources.table_names import Namespace, Platform, SettingText, TableNamer
from lakegraph.sources.times import DateOrder

SCRIPT_SUFFIXES = (
    ".sql",
    ".hql",
    ".ddl",
    ".bteq",
    ".btq",
    ".pks",
    ".pkb",
    ".prc",
    ".fnc",
    ".trg",
    ".pls",
)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LOG_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")


def _as_text(value: object) -> object:
    """Take a number, a date or a truth value for the text that it is written as."""
    return str(value) if isinstance(value, int | float | date) else value


class SqlSettings(FileSettings):
    path: LocalPath
    platform: Platform
    namespace: Namespace | None = None
    database: SettingText | None = None
    # pydantic's models have a method named `schema`.
    schema_name: SettingText | None = Field(default=None, alias="schema")
    variables: dict[SettingText, Annotated[str, BeforeValidator(_as_text)]] = Field(
        default_factory=dict
    )
    date_order: Annotated[DateOrder, BeforeValidator(lambda it: str(it).upper())] | None = None


def read(settings: SqlSettings, context: ReadContext) -> Iterator[Record | Problem]:
    naming = TableNamer(settings.platform, settings.namespace)
    database = Database(naming, settings.database, settings.schema_name)
    scripts = Scripts(settings.path, database, settings.variables, context)
    logs = LogReader(settings.path, database, context)
    reader = settings.files(context.limits)

    def read_file(file: Path) -> Iterator[Record | Problem]:
        name = file.name.lower().removesuffix(".gz")
        is_json = name.endswith(JSON_SUFFIXES)
        if name.endswith(SCRIPT_SUFFIXES):
            if text := reader.decode(reader.read_bytes(file)):
                scripts.add(file, text)
            else:
                yield file_problem(file, "The file is empty.", is_minor=True)
            return
        text = reader.read_unicode(file) if is_json else reader.read_text(file)
        if name.endswith(LOG_SUFFIXES) or is_log(text):
            rows = with_dates_settled(log_rows(text, is_json=is_json), settings.date_order)
            yield from cap_problems(file, logs.records(file, rows))
        else:
            scripts.add(file, text)

    if (yield from read_files(settings.path, (*SCRIPT_SUFFIXES, *LOG_SUFFIXES), read_file)):
        yield from scripts.records(datetime.now(UTC))
        yield Snapshot(covers=part_of(settings.path))


SQL = SourceKind(kind="sql", settings=SqlSettings, read=read, reads_only_files=lambda _: True)
