"""Which keys make which tables, and what it costs to find out."""

import random
import tracemalloc

import pytest

from lakegraph.model.errors import LimitExceeded
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import DatasetRecord
from lakegraph.sources.s3 import bucket
from lakegraph.sources.s3.bucket import S3Settings
from lakegraph.sources.s3.source import records
from tests.services.s3 import listing

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


class Client:
    def __init__(self, keys):
        self.keys, self.calls = keys, 0

    def list_objects_v2(self, Prefix, MaxKeys, StartAfter="", ContinuationToken="", **_):
        self.calls += 1
        return listing(self.keys, Prefix, MaxKeys, StartAfter or ContinuationToken)


class Numbered:
    """Sorted keys that take no memory."""

    def __init__(self, pattern, count):
        self.pattern, self.count = pattern, count

    def __len__(self):
        return self.count

    def __getitem__(self, at):
        return self.pattern.format(f"{at:09}")


def walk(client, **settings):
    given = S3Settings(kind="s3", bucket="b", **settings)
    return list(records(bucket.Bucket(client, "b"), given))


def tables_in(items):
    found = (item for item in items if isinstance(item, DatasetRecord))
    return {each.name.name[1:]: [column.name for column in each.columns] for each in found}


def tables(*keys, **settings):
    return tables_in(walk(Client(sorted(keys)), **settings))


@pytest.fixture(params=[1, 3, 1000], ids="pages of {}".format)
def _page_sizes(request, monkeypatch):
    monkeypatch.setattr(bucket, "PAGE_SIZE", request.param)


LAYOUTS = {
    "hive partitions": (
        "t/y=1/m%20n=1/a.orc t/y=1/m%20n=2/b.orc t/y=2/m%20n=1/c.orc",
        {"t": ["y", "m n"]},
    ),
    "a key that starts as a marker does": ("t/_day=1/a.csv", {"t": ["_day"]}),
    "a table beside another's partitions": (
        "t/d=1/a.csv t/d=2/a.csv t/d=3/a.csv t/d=4/a.csv t/lookup/part-0.csv",
        {"t": ["d"], "t/lookup": []},
    ),
    "dates": (
        "a/2026/01/31/x.gz b/2026-01-31/x.csv c/20260131/x.csv d/2026-01-31T09:00Z/x.csv",
        {"a": [], "b": [], "c": [], "d": []},
    ),
    "partitions below dates": ("t/2026/01/region=eu/x.csv", {"t": ["region"]}),
    "numbers that are no dates": ("t/4711/a.csv", {"t/4711/a.csv": []}),
    "transactional hive": ("t/base_0000005/bucket_0 t/delta_0000006_0000006/bucket_0", {"t": []}),
    "delta": (
        "t/0A/a.parquet t/Zq/b.parquet t/_delta_log/0.json t/xy/c.parquet t/named.parquet",
        {"t": []},
    ),
    "partitioned delta": ("t/Day=1/a.parquet t/_delta_log/0.json", {"t": ["Day"]}),
    "iceberg": (
        "t/data/ts_day=1/a.parquet t/metadata/snap-1.avro t/metadata/v1.metadata.json",
        {"t": []},
    ),
    "a folder that is only called metadata": (
        "t/metadata/codes.json t/orders/part-0.csv",
        {"t/metadata/codes.json": [], "t/orders": []},
    ),
    "hudi": ("t/.hoodie/hoodie.properties t/americas/brazil/f.parquet", {"t": []}),
    "the names that engines give": (
        f"spark/part-00000-{UUID}-c000.snappy.parquet hive/000000_0 duck/data_0.parquet "
        f"trino/20260131_090000_00001_abcde_{UUID} arrow/{UUID}.parquet unload/0000_part_00",
        {name: [] for name in ("spark", "hive", "duck", "trino", "arrow", "unload")},
    ),
    "loose files": (
        "in/iso3166.csv in/q1.csv in/q2.csv.gz top.json",
        {"in/iso3166.csv": [], "in/q1.csv": [], "in/q2.csv.gz": [], "top.json": []},
    ),
    "a folder with one series": ("t/orders_2026-01-01.csv t/orders_2026-01-02.csv", {"t": []}),
    "a series among other files": (
        "in/orders_20260101.csv in/orders_20260102.csv in/shops.csv",
        {"in/orders_*.csv": [], "in/shops.csv": []},
    ),
    "a finished job's output": ("t/_SUCCESS t/east.csv t/west.csv", {"t": []}),
    "markers, temporary files and what is no data": (
        "a/ a/_SUCCESS a/.x.csv.crc a/_temporary/0/part-0.csv a/.staging/x.csv a/x.csv.tmp "
        "a/x.csv._COPYING_ a/2026_$folder$ a/README a/logo.png a/job.py",
        {},
    ),
    "a bucket that is one table": ("d=1/x.csv", {"": ["d"]}),
    "an address within a key": ("s3://other/x.csv", {"s3:/other/x.csv": []}),
}


@pytest.mark.usefixtures("_page_sizes")
@pytest.mark.parametrize(("keys", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_gives_its_tables_whatever_the_size_of_a_page(keys, expected):
    assert tables(*keys.split()) == expected


def test_the_prefix_is_a_folder_and_exclusions_are_whole_paths():
    keys = ["wh/a.csv", "wh/b.tsv", "wh/x/tmp/c.csv", "wh/x/d.csv", "wh2/e.csv"]
    found = tables(*keys, prefix="/wh", exclude=["*/tmp/", "*.tsv"])
    assert set(found) == {"wh/a.csv", "wh/x/d.csv"}


def test_named_folders_below_partitions_are_pointed_out():
    items = walk(Client(["dump/2026-01-01/orders/a.csv", "dump/2026-01-01/shops/a.csv"]))
    (problem,) = (item for item in items if isinstance(item, Problem))
    assert (problem.place, problem.is_minor, problem.part) == ("s3://b/dump", True, None)
    assert tables_in(items) == {"dump": []}


def peak_bytes(pattern, count):
    tracemalloc.start()
    try:
        found = tables_in(walk(Client(Numbered(pattern, count))))
        return found, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "pattern", ["t/part-{}.parquet", "t/orders_{}.csv", "t/id={}/a.csv", "t/2026-01-01T{}/a.csv"]
)
def test_memory_does_not_grow_with_objects_or_partitions(pattern, monkeypatch):
    monkeypatch.setattr(bucket, "PAGE_SIZE", 50)
    peak_bytes(pattern, 200)
    (_, few), (found, many) = (peak_bytes(pattern, count) for count in (200, 3_000))
    assert list(found) == ["t"]
    # To keep only a pointer to each of the further names would take more.
    assert many - few < 2_800 * 8


def test_a_billion_partitions_take_a_few_requests():
    client = Client(Numbered("t/id={}/day=1/a.csv", 10**9))
    assert tables_in(walk(client)) == {"t": ["id", "day"]}
    assert client.calls == 8


@pytest.mark.parametrize("key", ["{}.csv", "{}/a.csv"])
def test_endless_loose_files_or_folders_stop_at_a_named_limit(key):
    class Lettered(Numbered):
        def __getitem__(self, at):
            return super().__getitem__(at).translate(str.maketrans("0123456789", "ghijklmnop"))

    client = Client(Lettered(key, 10**9))
    with pytest.raises(LimitExceeded, match=r"1,500 \(max_paths\)"):
        walk(client, max_paths=1_500)
    assert client.calls == 5


def test_random_keys_give_the_same_tables_whatever_the_size_of_a_page(monkeypatch):
    pieces = ["a", "b=1", "2026", "_delta_log", "metadata", "", "é *", "x.metadata.json"]
    pieces += ["part-0", "s_001.csv", "s_002.csv", "_SUCCESS", "b=2", "b>c.csv", "=", "%00=1"]
    chance = random.Random(7)
    for _ in range(300):
        keys = {"/".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(12)} - {""}
        found = []
        for size in (1, 1000):
            monkeypatch.setattr(bucket, "PAGE_SIZE", size)
            found.append(set(tables(*keys)))
        assert found[0] == found[1], keys
