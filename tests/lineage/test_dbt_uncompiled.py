"""What a dbt project runs beyond its compiled SQL, and a catalog that is out of date."""

import pytest

from tests.harness.columns import check, impact
from tests.sources.dbt_project import catalog, manifest, node, source, write

ORDERS, RATES = source("orders"), source("rates")
COMPILED = "select id from db.raw.orders where id > 0"
COLUMNS = dict.fromkeys(["id", "changed_at"], "int")


@pytest.fixture
def load(launch, tmp_path):
    def load(*nodes, listed=((ORDERS, COLUMNS),), listed_at="2026-01-31T09:01:00Z"):
        write(tmp_path / "p/manifest.json", manifest(ORDERS, RATES, *nodes))
        content = catalog(*listed)
        content["metadata"]["generated_at"] = listed_at
        write(tmp_path / "p/catalog.json", content)
        settings = {"kind": "dbt", "path": "p", "sync_interval_seconds": 0}
        (admin := launch(sources={"shop": settings}).admin).sync()
        return admin

    return load


@pytest.mark.parametrize(
    "unrun",
    [
        {"raw_code": "select id {% if is_incremental() %} and changed_at > 1 {% endif %}"},
        {"config": {"post-hook": [{"sql": "select changed_at from {{ source('s', 'orders') }}"}]}},
    ],
    ids=["branch", "hook"],
)
def test_a_column_that_only_uncompiled_code_names_may_reach_the_model(load, unrun):
    compiled = "select id {% if is_incremental() %} where id > 0 {% endif %}"
    admin = load(
        node("daily", parents=[ORDERS], sql=COMPILED, **unrun),
        node("plain", parents=[ORDERS], sql=COMPILED, raw_code=compiled),
    )

    reached = impact(admin, {"name": "db.raw.orders"}, "changed_at", "certain")

    assert reached == {"db.main.daily": False}


def test_a_table_that_only_a_hook_names_is_not_safe_to_drop(load):
    hook = "delete from {{ this }} where id in (select id from db.raw.rates)"
    admin = load(
        node("daily", parents=[ORDERS], sql=COMPILED, config={"pre-hook": [{"sql": hook}]}),
        node("on-run-end-0", "operation", raw_code="analyze raw.rates"),
    )

    checked = check(admin, {"name": "db.raw.rates"}, "DROP")

    assert [each["place"] for each in checked["untraced"]] == [
        "model.shop.daily, uncompiled code",
        "operation.shop.on-run-end-0, uncompiled code",
    ]


def test_a_column_that_a_model_gained_after_the_catalog_is_followed(load):
    staged = node("staged", parents=[ORDERS], sql="select id, changed_at from db.raw.orders")
    final = node("final", parents=[staged], sql="select * from db.main.staged")
    listed = [(ORDERS, COLUMNS), (staged, {"id": "int"})]
    admin = load(staged, final, listed=listed, listed_at="2026-01-01T00:00:00Z")

    assert impact(admin, {"name": "db.raw.orders"}, "changed_at").keys() == {
        "db.main.staged",
        "db.main.final",
    }
