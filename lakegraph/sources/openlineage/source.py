"""The `openlineage` source: reads events from files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lakegraph.model.errors import LakegraphError, unwrap
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.openlineage.events import read_event
from lakegraph.sources.problems import read_files
from lakegraph.sources.records import Record

SUFFIXES = (".json", ".jsonl", ".ndjson")


class OpenLineageSettings(FileSettings):
    path: LocalPath


def read(settings: OpenLineageSettings, context: ReadContext) -> Iterator[Record | Problem]:
    return read_files(settings.path, SUFFIXES, partial(_read_file, settings.files(context.limits)))


def _read_file(reader: Files, file: Path) -> Iterator[Record | Problem]:
    number = 0
    for number, (line, value) in enumerate(json_values(reader.stream_unicode(file)), 1):
        try:
            if record := read_event(unwrap(value)):
                yield record
        except LakegraphError as error:
            yield Problem(f"{file}, line {line} (event {number})", error.message)
    if not number:
        yield Problem(str(file), "The file holds no events.")


OPENLINEAGE = SourceKind(
    kind="openlineage", settings=OpenLineageSettings, read=read, reads_only_files=lambda _: True
)
