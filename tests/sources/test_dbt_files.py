import copy
import gzip
import json
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from lakegraph.sources.dbt.source import DBT
from lakegraph.sources.records import Snapshot
from tests.sources.dbt_project import artifact, catalog, manifest, node, source, write
from tests.sources.reading import Reading

RAW = source("orders")
ORDERS = node("orders", parents=[RAW], sql="select id from db.raw.orders")
MANIFEST = manifest(RAW, ORDERS)
CATALOG = catalog((ORDERS, {"id": "integer"}))


@pytest.mark.parametrize("path", [".", "target", "target/manifest.json"])
def test_a_project_its_target_folder_and_its_manifest_read_alike(tmp_path, path):
    write(tmp_path / "target/manifest.json", MANIFEST)
    write(tmp_path / "target/catalog.json", CATALOG)
    reading = Reading(DBT, tmp_path / path)
    assert not reading.problems
    assert reading.datasets["db.main.orders"].has_all_columns
    assert reading.items[-1] == Snapshot(
        at=datetime(2026, 1, 31, 9, 0, 0, 500_000, UTC), covers="project unnamed"
    )


def test_a_gzipped_manifest_finds_the_catalog_named_like_it_before_any_other(tmp_path):
    file = tmp_path / "prod_manifest.json.gz"
    file.write_bytes(gzip.compress(json.dumps(MANIFEST).encode()))
    write(tmp_path / "prod_catalog.json", CATALOG)
    write(tmp_path / "catalog.json", catalog())
    assert Reading(DBT, file).datasets["db.main.orders"].has_all_columns


def test_the_catalog_can_be_named(tmp_path):
    file, elsewhere = write(tmp_path / "m", MANIFEST), write(tmp_path / "docs/c", CATALOG)
    assert Reading(DBT, file, catalog=elsewhere).datasets["db.main.orders"].has_all_columns


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (artifact("run-results", 6), "run results"),
        (CATALOG, "catalog file, not its manifest"),
        ("", "empty"),
        (json.dumps(MANIFEST)[:200], "cut short"),
        ("select 1", "not one JSON document"),
        ("[" * 100_000, "nested too deeply"),
        ([1], "not a dbt manifest"),
        (MANIFEST | {"nodes": None}, "`nodes`"),
        (manifest(ORDERS, adapter_type=None), "Set `platform`"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "json",
)
def test_a_file_that_is_no_usable_manifest_is_refused_as_what_it_is(tmp_path, content, cause):
    file = write(tmp_path / "input.json", content)
    [problem] = Reading(DBT, file).items
    assert (problem.place, problem.is_minor) == (str(file), False)
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("file", "cause"), [("events.json", "no manifest.json"), ("dbt_project.yml", "dbt docs")]
)
def test_a_folder_with_no_manifest_is_refused(tmp_path, file, cause):
    write(tmp_path / file, "{}")
    [problem] = Reading(DBT, tmp_path).items
    assert problem.place == str(tmp_path)
    assert cause in problem.cause


def test_a_missing_file_is_refused(tmp_path):
    [problem] = Reading(DBT, tmp_path / "absent.json").items
    assert "cannot be read" in problem.cause


def test_a_damaged_catalog_costs_only_its_columns(tmp_path):
    write(tmp_path / "manifest.json", MANIFEST)
    file = write(tmp_path / "catalog.json", '{"metadata": ')
    reading = Reading(DBT, tmp_path)
    assert [(each.place, each.part) for each in reading.problems] == [(str(file), str(file))]
    assert not reading.datasets["db.main.orders"].has_all_columns
    assert reading.edges and reading.snapshots


def test_a_newer_manifest_is_read_with_a_warning(tmp_path):
    reading = Reading(DBT, write(tmp_path / "m.json", manifest(RAW, ORDERS, version=13)))
    assert [problem.is_minor for problem in reading.problems] == [True]
    assert reading.edges


@pytest.mark.parametrize("generated_at", [None, "yesterday", 7, "2999-01-01T00:00:00Z"])
def test_a_manifest_with_no_usable_time_gives_a_snapshot_with_none(tmp_path, generated_at):
    file = write(tmp_path / "m.json", manifest(RAW, ORDERS, generated_at=generated_at))
    assert Reading(DBT, file).snapshots == [Snapshot(covers="project unnamed")]


def test_a_damaged_node_is_named_and_nothing_is_retired(tmp_path):
    file = write(tmp_path / "m.json", manifest(RAW, ORDERS, node("broken", schema=None)))
    reading = Reading(DBT, file)
    [problem] = reading.problems
    assert (problem.place, problem.part) == (f"{file}, model.shop.broken", None)
    assert not problem.is_minor
    assert set(reading.datasets) == {"db.raw.orders", "db.main.orders"}


def test_names_belong_to_the_namespace_else_the_platform_else_the_adapter(tmp_path):
    file = write(tmp_path / "m.json", MANIFEST)

    def namespaces(**settings):
        return {each.name.namespace for each in Reading(DBT, file, **settings).datasets.values()}

    assert namespaces() == {"postgres"}
    assert namespaces(platform="Redshift") == {"redshift"}
    assert namespaces(namespace="postgres://db:5432") == {"postgres://db:5432"}


@pytest.mark.parametrize(
    "namespace", ["postgres://me:hunter2@db:5432", "postgres://db?password=hunter2"]
)
def test_a_namespace_with_credentials_is_refused_without_showing_them(tmp_path, namespace):
    with pytest.raises(ValidationError) as refusal:
        Reading(DBT, tmp_path, namespace=namespace)
    assert "hunter2" not in str(refusal.value)


def _places(value, place=()):
    for key, item in value.items():
        yield (*place, key)
        if isinstance(item, dict):
            yield from _places(item, (*place, key))


@pytest.mark.parametrize("junk", [None, 7, "", "\0\ud800", "x" * 3000, [[]], {"a": []}], ids=type)
def test_no_value_in_any_place_raises(tmp_path, junk):
    said = {"description": "d", "tags": ["t"], "meta": {"owner": "o", "layer": "l"}}
    model = ORDERS | said | {"group": "g", "alias": "a", "columns": {"id": {"name": "id"} | said}}
    group = node("g", "group", owner={"name": "n"})
    exposure = node("e", "exposure", parents=[model], type="ml", url="http://h", owner={}, **said)
    files = {"manifest.json": manifest(RAW, model, group, exposure), "catalog.json": CATALOG}
    for *holders, key in _places(files):
        damaged = holder = copy.deepcopy(files)
        for step in holders:
            holder = holder[step]
        holder[key] = junk
        for name, content in damaged.items():
            write(tmp_path / name, json.dumps(content))
        assert Reading(DBT, tmp_path).items
