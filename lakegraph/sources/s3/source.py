"""Reports the logical tables of an S3 bucket as datasets."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from lakegraph.model.entities import Field
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import PROBLEMS_SHOWN
from lakegraph.sources.records import DatasetRecord, Record, ReportedName, Snapshot
from lakegraph.sources.s3.bucket import Bucket, failures_explained
from lakegraph.sources.s3.client import connect
from lakegraph.sources.s3.settings import S3Settings
from lakegraph.sources.s3.walk import Table, TableFinder
from lakegraph.sources.table_names import is_column_name

DENIED = "Its listing was denied, so nothing is retired. Allow it, or add it to exclude."
SEVERAL = (
    "It is one dataset, though its partitions hold named folders. "
    "If those are tables, set prefix to one partition."
)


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
        if isinstance(found, Table):
            columns = [Field(key, None) for key in found.partition_keys if is_column_name(key)]
            yield DatasetRecord(
                name, at, columns=columns, has_all_columns=False, is_listed=True, part=root
            )
            if not found.may_be_several:
                continue
        cause = SEVERAL if isinstance(found, Table) else DENIED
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


S3 = SourceKind(kind="s3", settings=S3Settings, read=read)
