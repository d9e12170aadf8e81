"""dbt's constraints and `meta`."""

import json
import subprocess

import pytest

from tests.harness.keys import keys_of
from tests.harness.project import settings
from tests.services.dbt import OFFLINE
from tests.services.install import installed_venv
from tests.sources.dbt_project import manifest, node, write

PROPERTIES = """
sources:
  - name: app
    schema: raw
    config: {meta: {tier: 3, system: app}}
    tables: [{name: users, config: {meta: {tier: 2}}, columns: [{name: id}]}]
models:
  - name: shops
    latest_version: 2
    versions: [{v: 1}, {v: 2}]
    columns: [{name: id, constraints: [{type: primary_key}]}]
  - name: sales
    config: {meta: {sla: {hours: 4}, domains: [eu]}}
    constraints:
      - {type: primary_key, columns: [shop, nr]}
      - {type: foreign_key, columns: [shop], to: "ref('shops')", to_columns: [id]}
    columns:
      - {name: nr, config: {meta: {unit: count}}}
      - {name: shop}
      - name: old_shop
        constraints: [{type: foreign_key, to: "ref('shops', v=1)", to_columns: [ID]}]
      - name: seller
        constraints: [{type: foreign_key, to: "source('app', 'users')", to_columns: [id]}]
      - name: buyer
        constraints: [{type: foreign_key, expression: "{{ target.schema }}.shops_v2 (id)"}]
"""


@pytest.mark.services
def test_real_dbt_declares_the_same_keys_and_meta_parsed_or_compiled(launch, tmp_path):
    output = {"type": "trino", "host": "a.invalid", "port": 1, "user": "x", "method": "none"}
    output |= {"database": "db", "schema": "main"}
    files = {
        "profiles.yml": {"shop": {"target": "t", "outputs": {"t": output}}},
        "dbt_project.yml": {"name": "shop", "profile": "shop"},
        "models/properties.yml": PROPERTIES,
        **{f"models/{name}.sql": "SELECT 1 AS id" for name in ("shops_v1", "shops_v2", "sales")},
    }
    for name, content in files.items():
        write(tmp_path / "project" / name, content)
    source = {"kind": "dbt", "path": tmp_path / "project", "sync_interval_seconds": 0}

    for command in (["parse"], ["compile", "--no-introspect", "--no-populate-cache"]):
        options = {"cwd": source["path"], "env": {"HOME": str(tmp_path), **OFFLINE}}
        subprocess.run([installed_venv("dbt") / "bin/dbt", *command], check=True, **options)
        admin = launch(sources={"shop": source}).admin
        admin.sync()

        assert keys_of(admin, sales := {"name": "db.main.sales"}) == (
            "shop, nr",
            [
                "buyer > main.shops_v2 (id)",
                "old_shop > main.shops_v1 (id)",
                "seller > raw.users (id)",
                "shop > main.shops_v2 (id)",
            ],
        )
        assert admin.get(sales, 'meta column(path: "nr") { meta }', "Dataset") == {
            "meta": {"sla": {"hours": 4}, "domains": ["eu"]},
            "column": {"meta": {"unit": "count"}},
        }
        users = admin.get({"name": "db.raw.users"}, "meta", "Dataset")
        assert users["meta"] == {"tier": 2, "system": "app"}


def test_keys_and_meta_of_an_engines_table_follow_the_project_whatever_it_holds(start, tmp_path):
    def load(**orders):
        in_lake = {"database": "lake", "schema": "curated"}
        key = [{"type": "primary_key", "columns": ["ID"]}]
        nodes = node("orders", **in_lake, **orders), node("customers", **in_lake, constraints=key)
        write(file, manifest(*nodes, adapter_type="trino", generated_at=None))
        assert {each["state"] for each in admin.sync()} == {"SUCCEEDED"}
        return keys_of(admin, "lake.curated.orders"), admin.table("lake.curated.orders", "meta")

    file = tmp_path / "manifest.json"
    admin = start(sources={"shop": {"kind": "dbt", **settings(file)}}).admin
    unreadable = [
        {"type": "foreign_key", "columns": ["id"]} | each
        for each in (
            *({"to": to} for to in ("ref('nothing')", 7, "a..b", "{{ x }}", "no.such.table")),
            {"to": "ref('customers')", "to_columns": ["id", "email"]},
            {"to": "ref('customers')", "to_columns": ["nothing"]},
            {"to": "ref('customers')", "columns": ["id", None]},
        )
    ]
    sound = {"type": "foreign_key", "columns": ["customer_id"], "expression": "customers"}
    awkward = {"nul\0": "\ud800", "big": 2**70, "nan": float("nan")}
    deep = json.loads("[" * 300 + "]" * 300)

    keys, found = load(constraints=[*unreadable, sound, "x"], meta=awkward | {"deep": deep})

    assert keys == (None, ["customer_id > curated.customers (id)"])
    assert found["meta"].pop("deep")
    assert found["meta"] == {"nul\ufffd": "\ufffd", "big": str(2**70), "nan": "nan"}
    assert load(constraints={"not": "a list"}) == ((None, []), {"meta": None})
