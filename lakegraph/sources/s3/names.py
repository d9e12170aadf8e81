"""Classifies files and folders by their names: partitions, data files, parts and series."""

import re
from urllib.parse import unquote

# A wildcard for the dates, counters and ids that tell apart the files of one series.
ANY = "*"
_DATA_SUFFIXES = frozenset(
    {"csv", "tsv", "psv", "txt", "dat", "json", "jsonl", "ndjson", "xml", "xls", "xlsx"}
    | {"parquet", "parq", "pq", "orc", "avro", "arrow", "feather"}
)
_COMPRESSION = re.compile(r"\.(?:gz|gzip|bz2|zst|zstd|snappy|lz4|lzo|xz|deflate|zip)$", re.I)
_PARTITION = re.compile(r"([\w%][\w%. -]*)=")
_DATE = re.compile(
    r"(?:19|20)\d\d(?:[-_.]?(?:0[1-9]|1[0-2])"
    r"(?:[-_.]?(?:0[1-9]|[12]\d|3[01])(?:[-_T ]?\d\d[\d:._+-]*Z?)?)?)?"
)
_HIVE_INTERNAL = re.compile(r"(?:base|delta|delete_delta)_\d{7}[\d_v]*|HIVE_UNION_SUBDIR_\d+")
_SERIAL = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z0-9])[0-9a-f]{16,}(?![a-z0-9])"
    r"|\d{3,}(?:[-_.:T]\d+(?![0-9a-f]*[a-f]))*",
    re.IGNORECASE,
)
# How Spark, Hive, Trino, Flink, Glue, Redshift, Snowflake, DuckDB and others name what they write.
_PART = re.compile(
    r"(?:part|data|chunk|bucket|out-s|run|load)[-_.]?(?:[mr]-)?(?:\d.*|[0-9a-f]{8}-.*)"
    r"|data(?:\..*)?|\d{8}_\d{6}_\d{5}_.*|\d+_(?:part|copy)_\d.*|\d+_\d+_copy_\d.*",
    re.IGNORECASE,
)


def partition_key(folder: str) -> str | None:
    found = _PARTITION.match(folder)
    return found and unquote(found[1])


def is_slice(folder: str) -> bool:
    """Check whether a folder holds some rows of the table above it, as a partition does."""
    return bool(
        partition_key(folder) or _DATE.fullmatch(folder) or _HIVE_INTERNAL.fullmatch(folder)
    )


def is_hidden(name: str) -> bool:
    """Check whether Hadoop hides the name, as it does markers, checksums and work in progress."""
    return name.startswith((".", "_")) and not partition_key(name)


def is_data(file: str) -> bool:
    if not file or is_hidden(file) or file.endswith("$folder$"):
        return False
    _, dot, suffix = _COMPRESSION.sub("", file).rpartition(".")
    return suffix.lower() in _DATA_SUFFIXES if dot else is_part(file)


def is_part(file: str) -> bool:
    """Check whether a file's whole name is generated, so that only its folder identifies it."""
    stem = series_of(file).partition(".")[0]
    return bool(_PART.fullmatch(file)) or not any(map(str.isalpha, stem))


def series_of(file: str) -> str:
    return re.sub(r"\*(?:[-_.]?\*)+", ANY, _SERIAL.sub(ANY, file))
