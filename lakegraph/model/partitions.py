"""Tells a dataset's own name from those of its partitions, dated folders and shards."""

import re

_DATE = r"(?:19|20)\d\d[-_]?(?:0[1-9]|1[0-2])[-_]?(?:0[1-9]|[12]\d|3[01])"
_TIME = r"(?:[T_ -]?\d\d(?:[-:_]?\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?"
_PARTITION = re.compile(rf"[A-Za-z_]\w*=.*|{_DATE}{_TIME}|(?:19|20)\d\d-(?:0[1-9]|1[0-2])")
_YEAR, _MONTH = re.compile(r"(?:19|20)\d\d"), re.compile(r"0[1-9]|1[0-2]")
_SMALL_NUMBER = re.compile(r"\d\d?")
# A glob, or one of the files that a job splits its output into.
_PART_FILE = re.compile(r"\*(?:\.\w+)*|part-\d.*")
_DATED_FILE = re.compile(rf"(?<![0-9A-Za-z]){_DATE}{_TIME}(?=\.[A-Za-z])")
_SHARD = re.compile(r"(.+_)(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d*\*)")


def dataset_folder(segments: tuple[str, ...]) -> tuple[str, ...]:
    """Return a path without its partitions: `in/2026-03-01/` and `in/day=1/part-0` are `in`.

    A partition in the middle becomes `*`, since what follows it may name the dataset.
    """
    kept, is_in_date = [], False
    for segment, following in zip(segments, (*segments[1:], ""), strict=False):
        starts_date = _YEAR.fullmatch(segment) and _MONTH.fullmatch(following)
        is_in_date = bool(starts_date or (is_in_date and _SMALL_NUMBER.fullmatch(segment)))
        if not (is_in_date or _PARTITION.fullmatch(segment) or _PART_FILE.fullmatch(segment)):
            kept.append(_DATED_FILE.sub("*", segment))
        elif kept[-1:] != ["*"]:
            kept.append("*")
    return tuple(kept[:-1] if kept[1:] and kept[-1] == "*" else kept)


def shard_pattern(table: str) -> str:
    """Return the name of all of a BigQuery table's daily shards: `events_*` for `events_20260301`.

    A partition decorator, as in `events$20260301`, is left out too.
    """
    table = table.partition("$")[0] or table
    return f"{shard[1]}*" if (shard := _SHARD.fullmatch(table)) else table
