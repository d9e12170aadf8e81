"""The `s3` source: finds a bucket's logical tables, listing no more of each than it must."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.errors import LimitExceeded
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import PROBLEMS_SHOWN
from lakegraph.sources.records import DatasetRecord, Record, ReportedName, Snapshot
from lakegraph.sources.s3.bucket import (
    Bucket,
    Denied,
    Page,
    S3Settings,
    connect,
    failures_explained,
)
from lakegraph.sources.s3.names import (
    ANY,
    is_data,
    is_hidden,
    is_part,
    is_slice,
    partition_key,
    series_of,
)
from lakegraph.sources.table_names import is_column_name

DENIED = "Its listing was denied, so nothing is retired. Allow it, or add it to exclude."
SEVERAL = (
    "It is one dataset, though its partitions hold named folders. "
    "If those are tables, set prefix to one partition."
)

# The log folders of Delta and Hudi tables.
LOG_FOLDERS = ("_delta_log", ".hoodie")
ICEBERG_FOLDER = "metadata"
ICEBERG_SUFFIXES = (".metadata.json", ".metadata.json.gz")
JOB_MARKER = "_SUCCESS"
MAX_KEY_LENGTH = 1_024


def read(settings: S3Settings, _: ReadContext) -> Iterator[Record | Problem]:
    with failures_explained():
        client = connect(settings)
    with closing(client):
        yield from records(Bucket(client, settings.bucket), settings)


def records(bucket: Bucket, settings: S3Settings) -> Iterator[Record | Problem]:
    at, root = datetime.now(UTC), f"s3://{settings.bucket}"
    counts = {DENIED: 0, SEVERAL: 0}
    is_empty = True
    for found in TableFinder(bucket, settings):
        is_empty = False
        # With the first slash and no doubled one, no key reads as an address of its own.
        path = "/" + "/".join(filter(None, made_storable(found.path).split("/")))
        name = ReportedName(root, path)
        if isinstance(found, LogicalTable):
            columns = [Field(key, None) for key in found.partition_keys if is_column_name(key)]
            yield DatasetRecord(
                name, at, columns=columns, has_all_columns=False, is_listed=True, part=root
            )
            if not found.may_be_several:
                continue
        cause = SEVERAL if isinstance(found, LogicalTable) else DENIED
        counts[cause] += 1
        if counts[cause] <= PROBLEMS_SHOWN:
            yield Problem(root + path, cause, is_minor=cause == SEVERAL, about=[name])
    # An admin is shown a folder's problem only if the folder is a dataset that they can see.
    if counts[DENIED]:
        yield Problem(root, f"Folders whose listing was denied: {counts[DENIED]:,}.")
    if counts[SEVERAL] > PROBLEMS_SHOWN:
        cause = f"Datasets whose partitions hold named folders: {counts[SEVERAL]:,}."
        yield Problem(root, cause, is_minor=True)
    if is_empty:
        yield Problem(root, "No table was found. Check prefix and exclude.", is_minor=True)
    yield Snapshot()


class LogicalTable(NamedTuple):
    """A folder, file or series of files that forms one logical table."""

    path: str
    partition_keys: tuple[str, ...] = ()
    # True if there are folders with names of their own below its partitions.
    may_be_several: bool = False


class Unlisted(NamedTuple):
    """A folder whose listing was denied."""

    path: str


@dataclass
class _Contents:
    """What is kept of a folder's listing."""

    folders: list[str] = field(default_factory=list)
    # For each series: the name of its only file, or its pattern once there are two.
    series: dict[str, str] = field(default_factory=dict)
    first_slice: str | None = None
    has_parts: bool = False
    has_job_marker: bool = False

    @property
    def is_one_table(self) -> bool:
        """Whether the folder's named files are only the pieces of one table."""
        if self.has_job_marker:
            return bool(self.series)
        return len(self.series) == 1 and not self.folders and ANY in "".join(self.series.values())


@dataclass
class TableFinder:
    """A depth-first walk of a bucket's folders, which yields its tables and denied folders."""

    bucket: Bucket
    settings: S3Settings
    paths_kept: int = 0

    def __iter__(self) -> Iterator[LogicalTable | Unlisted]:
        pending = [self.settings.prefix]
        while pending:
            prefix = pending.pop()
            try:
                tables, folders = self._visit(prefix)
            except Denied:
                if prefix == self.settings.prefix:
                    raise
                yield Unlisted(prefix)
                continue
            yield from tables
            pending += (f"{prefix}{name}/" for name in reversed(folders))

    def _visit(self, prefix: str) -> tuple[list[LogicalTable], list[str]]:
        pages = self.bucket.pages(prefix)
        first = next(pages)
        if any(self._has_folder(prefix, name, first) for name in LOG_FOLDERS):
            partition = next(filter(partition_key, first.folders), None)
            return [self._sampled(prefix, partition)._replace(may_be_several=False)], []
        if self._is_iceberg(prefix, first):
            # Iceberg's folders are named after transforms, such as `ts_day`, which are not columns.
            return [LogicalTable(prefix)], []
        contents = self._contents(prefix, chain([first], pages))
        if contents.is_one_table:
            return [self._sampled(prefix, contents.first_slice)], contents.folders
        tables = [LogicalTable(prefix + name) for name in contents.series.values()]
        if contents.has_parts or contents.first_slice:
            tables.insert(0, self._sampled(prefix, contents.first_slice))
        return tables, contents.folders

    def _has_folder(self, prefix: str, name: str, first: Page) -> bool:
        if name in first.folders or first.is_last:
            return name in first.folders
        return any(page.files or page.folders for page in self.bucket.pages(f"{prefix}{name}/"))

    def _is_iceberg(self, prefix: str, first: Page) -> bool:
        is_absent = first.is_last and ICEBERG_FOLDER not in first.folders
        if is_absent or self._is_excluded(prefix + ICEBERG_FOLDER):
            return False
        pages = self.bucket.pages(f"{prefix}{ICEBERG_FOLDER}/")
        return any(file.endswith(ICEBERG_SUFFIXES) for page in pages for file in page.files)

    def _contents(self, prefix: str, pages: Iterable[Page]) -> _Contents:
        contents = _Contents()
        for page in pages:
            contents.has_job_marker |= JOB_MARKER in page.files
            for name in self._visible(prefix, page.folders):
                if is_slice(name):
                    contents.first_slice = contents.first_slice or name
                else:
                    self._count_path()
                    contents.folders.append(name)
            for name in filter(is_data, self._visible(prefix, page.files)):
                if is_part(name):
                    contents.has_parts = True
                elif (series := series_of(name)) in contents.series:
                    contents.series[series] = series
                else:
                    self._count_path()
                    contents.series[series] = name
        return contents

    def _sampled(self, prefix: str, slice_: str | None) -> LogicalTable:
        """Find a table's partition keys by following one partition down, as all have the same."""
        keys: dict[str, None] = {}
        below = prefix
        folders: list[str] = []
        while slice_ and len(below) < MAX_KEY_LENGTH:
            if key := partition_key(slice_):
                keys[key] = None
            below += f"{slice_}/"
            folders = list(self._visible(below, next(self.bucket.pages(below)).folders))
            slice_ = next((name for name in folders if is_slice(name) or name.isdecimal()), None)
        return LogicalTable(prefix, tuple(keys), may_be_several=bool(folders))

    def _visible(self, prefix: str, names: Iterable[str]) -> Iterator[str]:
        return (name for name in names if not (is_hidden(name) or self._is_excluded(prefix + name)))

    def _is_excluded(self, path: str) -> bool:
        return any(fnmatchcase(path, pattern.strip("/")) for pattern in self.settings.exclude)

    def _count_path(self) -> None:
        self.paths_kept += 1
        if self.paths_kept > (most := self.settings.max_paths):
            raise LimitExceeded("The number of folders and loose files", "max_paths", most)


S3 = SourceKind(kind="s3", settings=S3Settings, read=read)
