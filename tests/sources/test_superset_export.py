"""Superset's export as files: zipped, unpacked, saved anew or damaged."""

import copy
import gzip
import json
import random

import pytest

from lakegraph.model.limits import Limits
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.superset.source import SUPERSET
from lakegraph.sources.yaml_text import load_yaml
from tests.sources.cases.case import SECRET
from tests.sources.reading import Reading
from tests.sources.superset_content import chart, fed, shop, write, zipped

ORDERS, CUSTOMERS = "delta.curated.orders", "delta.curated.customers"
EDGES = {
    (ORDERS, "Revenue"): "amount day",
    (ORDERS, "Open"): "status",
    (ORDERS, "Spenders"): "amount customer_id",
    (CUSTOMERS, "Spenders"): "email id",
    (ORDERS, "Ids"): "id status",
    (ORDERS, "Sales"): "customer_id id",
    (CUSTOMERS, "Sales"): "email id",
    **dict.fromkeys([("Revenue", "Sales"), ("Spenders", "Sales")]),
    **dict.fromkeys([("Open", "Support"), ("Ids", "Support")]),
}
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def test_a_zip_its_folder_and_a_folder_of_zips_read_alike(tmp_path):
    (zips := tmp_path / "zips").mkdir()
    zipped(zips / "sales.zip", *shop()[:-1])
    for path in (write(tmp_path / "folder", *shop()), zipped(zips / "all.ZIP", *shop()), zips):
        reading = Reading(SUPERSET, path)

        assert (fed(reading), reading.problems) == (EDGES, [])
        assert {record.part for record in reading.records[:-1]} == {reading.snapshots[0].covers}
        revenue = next(asset for asset in reading.assets if asset.title == "Revenue")
        assert (revenue.subtype, revenue.tags) == ("echarts_timeseries_line", ["finance"])
        assert revenue.description == "Net of returns"
        assert SECRET not in str(reading.items)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_that_windows_saved_read_the_same(tmp_path, encoding):
    write(tmp_path, *shop(), chart("Umsätze", groupby=["day"]))
    for file in tmp_path.rglob("*.yaml"):
        file.write_text(f"# Ours\n{file.read_text()}", encoding, newline="\r\n")
    reading = Reading(SUPERSET, tmp_path)
    assert (fed(reading), reading.problems) == (EDGES | {(ORDERS, "Umsätze"): "day"}, [])


def test_a_gzipped_file_is_read(tmp_path):
    (tmp_path / "Chart_7.yaml.gz").write_bytes(gzip.compress(json.dumps(chart()).encode()))
    (asset,) = Reading(SUPERSET, tmp_path, public_url="https://bi").assets
    assert asset.url == "https://bi/explore/?slice_id=7"


@pytest.mark.parametrize(
    ("name", "number"), [("Top_10_7", 7), ("Top_10", None), ("best", None), ("Top_10_10", 10)]
)
def test_a_link_needs_the_number_that_superset_puts_in_a_files_name(tmp_path, name, number):
    (tmp_path / f"{name}.yaml").write_text(json.dumps(chart("Top 10")))
    (asset,) = Reading(SUPERSET, tmp_path, public_url="https://bi").assets
    assert asset.url == (number and f"https://bi/explore/?slice_id={number}")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"a: 1\nsqlalchemy_uri: {SECRET}: x", "line 2: It is not valid YAML"),
        ("a: !!python/name:os.getcwd", "line 1: It is not valid YAML"),
        ("a: 2026-13-45", "not valid YAML"),
        (LAUGHS, "aliases repeat too much"),
        (LAUGHS.partition("a15:")[0], "aliases repeat too much"),
        ("a: &a [*a]", "inside itself"),
        ("- " * 100_000, "nested more than 100 deep"),
        ("- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(200)), "nested more"),
        ("a: " + "1:" * 100_000 + "1", "number is too long"),
        ("slice_name: Cut", "cut short"),
        ("slice_na", "cut short"),
        ("dashboard_title: Cut\nuuid: a\nposition:\n  CHART-1:", "cut short"),
        ("", "empty"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_and_retires_nothing_while_the_others_load(tmp_path, text, complaint):
    (write(tmp_path, *shop()) / "charts/bad.yaml").write_text(text)
    reading = Reading(SUPERSET, tmp_path)

    (problem,) = reading.problems
    assert "bad.yaml" in problem.place
    assert complaint in str(problem)
    assert SECRET not in str(problem)
    assert (problem.is_minor, problem.part, fed(reading)) == (False, None, EDGES)


def test_a_dataset_whose_database_is_missing_is_named_and_retires_nothing(tmp_path):
    (write(tmp_path, *shop()[:2], chart()) / "databases/Lake_1.yaml").unlink()
    (failure,) = (each for each in Reading(SUPERSET, tmp_path).problems if not each.is_minor)

    assert str(failure).endswith("orders_2.yaml: No database of the export has its database_uuid.")
    assert failure.part is None


def test_a_modest_alias_is_followed():
    assert load_yaml("a: &m [count]\nb: *m") == {"a": ["count"], "b": ["count"]}


def test_a_dashboard_gives_no_columns_while_one_of_its_datasets_is_unreadable(tmp_path):
    (write(tmp_path, *shop()) / "datasets/db/spenders_3.yaml").write_text("[")
    edges = fed(Reading(SUPERSET, tmp_path))
    assert {end for start, end in edges if start == ORDERS} == {"Revenue", "Open", "Ids"}


def test_what_is_no_export_is_a_failure_and_not_an_empty_superset(tmp_path):
    whole = zipped(tmp_path / "whole.zip", *shop())
    (cut := tmp_path / "cut.zip").write_bytes(whole.read_bytes()[:-30])
    (other := tmp_path / "other.yaml").write_text("services: {}")
    small = ReadContext(Limits(archive_members=3))
    for path, context in ((cut, None), (other, None), (tmp_path / "none", None), (whole, small)):
        (problem,) = Reading(SUPERSET, path, context=context).problems
        assert (problem.place, problem.is_minor, problem.part) == (str(path), False, None)


def test_no_value_in_any_place_crashes_the_reader(tmp_path, rounds=30):
    chance, entries = random.Random(1), shop()
    odd = [None, True, 7, 1.5, "", "id", "\0", "{{", "a)", [], [[]], [None], {}, {"a": []}, [{}]]
    rich = chart(
        spatial={"type": "latlong"}, order_by_cols=["[]"], annotation_layers=[{"value": 1}]
    )
    entries.append(rich)
    for entry in entries:
        if entry.get("query_context"):
            entry["query_context"] = json.loads(entry["query_context"])

    def places(value):
        if isinstance(value, dict | list):
            for at in value if isinstance(value, dict) else range(len(value)):
                yield value, at
                yield from places(value[at])

    for _ in range(rounds):
        changed = copy.deepcopy(entries)
        for holder, at in chance.sample(list(places(changed)), 12):
            holder[at] = chance.choice(odd)
        for number, entry in enumerate(changed):
            (tmp_path / f"{number}.yaml").write_text(json.dumps(entry))
        assert Reading(SUPERSET, tmp_path).snapshots
