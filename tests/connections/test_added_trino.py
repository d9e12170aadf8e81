"""A real Trino that is added over the API, with a Ranger and quality storage."""

import pytest

from lakegraph.quality import export
from lakegraph.runtime import scheduler
from tests.connections.managing import bind, do, refusal, register, schemas
from tests.connections.test_bindings import ORDERS, server  # noqa: F401
from tests.harness.command import invoke, write_config
from tests.services.process import eventually
from tests.services.ranger import RangerDouble
from tests.services.warehouse import SERVICE_USER
from tests.tables.asking import run_rules
from tests.trino.conftest import scratch  # noqa: F401

STORAGES = "{ qualityStorages { engine ready pendingCount } }"


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 0.2)
    for pause in ("POLL_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(export, pause, 0.2)


def add_trino(admin, **settings):
    do(admin, "createConnection", name="warehouse", kind="trino", settings=settings)
    do(admin, "createEngine", name="warehouse", connection="warehouse")


def test_its_ranger_takes_grants_tags_and_the_bootstrap(launch, server, shop, tmp_path):  # noqa: F811
    gateway = launch()
    admin = gateway.admin
    with RangerDouble() as ranger:
        ranger.add_user("analyst")
        add_trino(admin, url=server.url, ranger=ranger.settings | {"public_catalogs": ["*"]})
        register(admin, "shop", "postgresql", shop.settings)
        bind(admin, "shop", nameInEngine="pg")

        analyst = {"kind": "USER", "name": "analyst"}
        admin.mutate("grantAccess", ORDERS, principal=analyst, privileges=["SELECT"])
        assert ranger.allows("analyst", [], "select", "pg", "sales", "orders", "id")

        admin.mutate("addTags", f"{ORDERS}.card", tags=["PII"])
        applied = {"tagSyncs": [{"state": "APPLIED"}]}
        eventually(lambda: admin.get(f"{ORDERS}.card", "tagSyncs { state }") == applied)

        assert invoke("bootstrap", "--config", write_config(tmp_path))[0] == 0
        assert ranger.allows(
            "nia", [], "select", "pg", "information_schema", "tables", "table_name"
        )
        health = "{ dependencies { kind name } }"
        assert {"kind": "POLICY_ENGINE", "name": "warehouse"} in admin.ask(health)
        assert "warehouse" not in str(gateway.member.ask(health))
        assert ranger.settings["password"] not in str(
            admin.ask("{ connectionProfiles { settings } }")
        )

    do(admin, "updateConnection", name="warehouse", settings={"ranger": None})
    assert "MANAGE_ACCESS" not in admin.table(ORDERS, "capabilities")["capabilities"]


def test_its_quality_storage_is_filled_and_hidden_and_never_stops_the_server(
    launch,
    trino,
    scratch,  # noqa: F811
):
    gateway = launch()
    admin = gateway.user("everything", "platform_admin")
    login = {"service_token": trino.issuer.token(SERVICE_USER)}
    storage = {"catalog": "delta", "schema": scratch.name, "user": "keeper"}
    storage |= {"token": trino.issuer.token("keeper"), "location": f"s3://lake/{scratch.name}"}
    add_trino(admin, url=trino.url, ca_file=str(trino.ca_file), **login)
    do(admin, "createCatalog", name="lakehouse", connection="warehouse")
    bind(admin, "lakehouse", nameInEngine="delta", mode="ADOPTED")
    run_rules(admin, "lakehouse.curated.orders", filled={"notNull": {"column": "id"}})
    assert scratch.name in schemas(admin, "lakehouse")

    wrong = storage | {"catalog": "missing"}
    do(admin, "updateConnection", name="warehouse", settings={"quality_storage": wrong})
    assert [each["ready"] for each in admin.ask(STORAGES)] == [False]
    assert gateway.http.get("/readyz").status_code == 200

    do(admin, "updateConnection", name="warehouse", settings={"quality_storage": storage})
    filled = [{"engine": "warehouse", "ready": True, "pendingCount": 0}]
    eventually(lambda: admin.ask(STORAGES) == filled, 90)
    assert trino.run(f"SELECT table_name, status FROM delta.{scratch.name}.dq_results") == [
        ["delta.curated.orders", "PASSED"]
    ]
    assert scratch.name not in schemas(admin, "lakehouse")
    assert admin.get(f"lakehouse.{scratch.name}.dq_results") is None


def test_its_nested_settings_are_held_to_reach_and_the_files_keys_are_refused(launch):
    admin = launch(reach={"hosts": ["trino.example"]}).admin
    elsewhere = "https://elsewhere.example"
    client = {"token_url": elsewhere, "client_id": "a", "client_secret": "b"}
    for settings, cause in (
        ({"ranger": {"url": elsewhere, "user": "a", "password": "b"}}, "ranger.url: reach.hosts"),
        ({"service_client": client}, "service_client.token_url: reach.hosts"),
        ({"metastores": []}, "metastores: only the config file"),
        ({"workspaces": ["red"]}, "workspaces: there is no such key"),
    ):
        given = {
            "name": "w",
            "kind": "trino",
            "settings": {"url": "https://trino.example"} | settings,
        }
        assert cause in refusal(admin, "createConnection", **given)["message"]
    lake = refusal(admin, "createConnection", name="l", kind="lake", settings={"path": "."})
    assert "only be declared in the config file" in lake["message"]
