"""Each user sees what a real Trino lets them see."""

import subprocess
import time

import pytest

from lakegraph.model.urn import public_id
from tests.harness.command import LAKEGRAPH, invoke, running, write_config
from tests.harness.events import arrows, dataset, event, outside
from tests.harness.gateway import only_error
from tests.services.cable import Cable
from tests.services.issuer import AUDIENCE, CLIENT
from tests.services.trino import PASSWORD
from tests.services.warehouse import SERVICE_USER, engine_settings

TREE = """{ catalogs { nodes { name schemas { nodes { name tables { nodes {
  name capabilities columns { nodes { name dataType } }
} } } } } } }"""
CATALOGS = "{ catalogs { nodes { name } } }"
RESERVED = ("information_schema", "cogrion_system")


def listed_by_trino(trino, user):
    tree = {}
    for (catalog,) in trino.run("SHOW CATALOGS", user):
        if catalog in ("system", "redirecting"):
            continue
        schemas = trino.run(f"SHOW SCHEMAS FROM {catalog}", user)
        tree[catalog] = {
            schema: {
                table: [] for (table,) in trino.run(f'SHOW TABLES FROM {catalog}."{schema}"', user)
            }
            for (schema,) in schemas
            if schema not in RESERVED
        }
        columns = f"""SELECT table_schema, table_name, column_name,
            data_type FROM {catalog}.information_schema.columns"""
        for schema, table, *column in trino.run(f"{columns} ORDER BY ordinal_position", user):
            if schema not in RESERVED:
                tree[catalog][schema][table].append(column)
    return tree


def listed_by_gateway(client):
    reply = client.reply(TREE)
    assert {error["extensions"]["code"] for error in reply.get("errors", ())} <= {"UNSUPPORTED"}
    return {
        catalog["name"]: {
            schema["name"]: {
                table["name"]: [
                    list(c.values()) for c in (table["columns"] or {"nodes": []})["nodes"]
                ]
                for table in schema["tables"]["nodes"]
            }
            for schema in catalog["schemas"]["nodes"]
        }
        for catalog in reply["data"]["catalogs"]["nodes"]
    }


@pytest.fixture(scope="module")
def truth(trino):
    return {user: listed_by_trino(trino, user) for user in ("some", "everything", "nothing")}


@pytest.mark.parametrize(("identity", "is_synced"), [("forward", True), ("impersonate", False)])
def test_each_users_tree_equals_what_trino_lists_for_them(
    start, new_store, truth, identity, is_synced
):
    gateway = start(
        {"identity": identity}, store={"url": new_store()}, limits={"engine_seconds": 120}
    )
    if is_synced:
        assert gateway.user("everything", "platform_admin").sync()[0]["state"] == "SUCCEEDED"

    assert {
        user: listed_by_gateway(gateway.user(user, "platform_admin")) for user in truth
    } == truth
    assert (len(truth["everything"]), len(truth["some"]), len(truth["nothing"])) == (4, 2, 0)
    assert [name for name, _ in truth["some"]["delta"]["curated"]["customers"]] == ["id", "name"]
    assert gateway.user("nothing").ask("{ landing { state } }") == {"state": "NO_ACCESS"}


def test_a_caller_is_served_even_where_the_service_identity_is_refused(start, truth):
    gateway = start({"service_token": "expired"}, limits={"engine_seconds": 120})

    assert listed_by_gateway(gateway.user("some")) == truth["some"]
    assert gateway.user("some").table("delta.curated.orders", "tableFormat") == {
        "tableFormat": "UNKNOWN"
    }
    assert gateway.user("everything").columns("delta.curated.customers") == ["id", "name", "ssn"]
    assert gateway.user("some").columns("delta.curated.customers") == ["id", "name"]
    assert gateway.user("everything", "platform_admin").sync()[0]["state"] == "FAILED"


def test_a_caller_whom_trino_refuses_never_gets_the_services_view(start, trino, launch):
    impersonating = start({"identity": "impersonate"})
    impersonating.user("everything").ask(CATALOGS)
    with_local_key = launch(engines={"warehouse": engine_settings(trino)})

    assert impersonating.user("stranger").error(CATALOGS)["code"] == "FORBIDDEN"
    assert (
        only_error(impersonating.user("stranger").entity_reply("delta", "id"))["code"]
        == "FORBIDDEN"
    )
    assert impersonating.user("名前").error(CATALOGS)["code"] == "FORBIDDEN"
    refused = with_local_key.user("everything").error(CATALOGS)
    assert (refused["code"], refused["retryable"]) == ("DEPENDENCY_UNAVAILABLE", False)


def test_the_service_identity_can_use_client_credentials(start, trino):
    client = {
        "token_url": f"{trino.issuer.url}/token",
        "client_id": CLIENT[0],
        "client_secret": CLIENT[1],
    }
    settings = {"identity": "impersonate", "service_token": None}

    assert start(settings | {"service_client": client}).user("some").listed("CATALOG") == [
        "delta",
        "iceberg",
    ]
    wrong = start(settings | {"service_client": client | {"client_secret": "wrong"}})
    assert wrong.user("some").error(CATALOGS)["dependency"] == "issuer"


def test_a_revoked_grant_shows_no_longer_than_the_ttl(start, table_rule):
    some = start(policy={"visibility_ttl_seconds": 1}).user("some")
    assert "orders" in some.tables("delta.curated")
    table_rule(
        {"user": "some", "table": "orders", "privileges": []}, "SHOW TABLES FROM delta.curated"
    )
    time.sleep(1)

    assert "orders" not in some.tables("delta.curated")


def test_being_listed_does_not_prove_select(start, table_rule):
    table_rule(
        {"user": "some", "table": "salaries", "privileges": ["INSERT"]},
        "SHOW SCHEMAS FROM delta",
    )
    some, check = start().user("some"), "capabilities can(capability: PREVIEW) { code reason }"
    denied = some.get("delta.finance.salaries", check)

    assert "PREVIEW" in denied["capabilities"]
    assert denied["can"] == {"code": "FORBIDDEN", "reason": "The engine warehouse denies this."}
    assert some.get("delta.curated.customers", check)["can"]["code"] is None


def test_reserved_schemas_and_metadata_tables_on_trino(start):
    some = start(policy={"internal_schemas": ["delta.cogrion_system"]}).user("some")

    assert "table_name" in some.columns("delta.information_schema.tables")
    for absent in (
        "delta.cogrion_system.dq_tables",
        "iceberg.cogrion_system",
        "delta.curated.orders$history",
        "system",
    ):
        assert some.get(absent) is None


def test_a_views_sql_is_withheld_where_it_names_a_hidden_table(start):
    gateway = start()
    reply = gateway.user("some").entity_reply(
        "delta.curated.payroll", "name viewDefinition", "Table"
    )

    assert (reply["data"]["entity"], only_error(reply)["code"]) == (
        {"name": "payroll", "viewDefinition": None},
        "FORBIDDEN",
    )
    assert "salaries" not in str(reply)
    assert (
        "delta.finance.salaries"
        in gateway.user("everything").table("delta.curated.payroll", "viewDefinition")[
            "viewDefinition"
        ]
    )
    assert (
        "delta.curated.orders"
        in gateway.user("some").table("iceberg.curated.big_orders", "viewDefinition")[
            "viewDefinition"
        ]
    )


def test_lineage_names_resolve_to_the_real_table_and_follow_its_visibility(start):
    gateway = start()
    by_spark = dataset("warehouse/raw/orders", "s3a://lake", symlink="raw.orders")
    by_trino = dataset("delta.curated.events", "trino://any-host:8080")
    everything, some = gateway.user("everything", "platform_admin"), gateway.user("some")
    everything.post(
        event("j", [by_spark, "curated.secrets", dataset("warehouse/x", "s3://lake")], [by_trino])
    )

    upstream = arrows(some, "iceberg.curated.events", "direction: UPSTREAM")
    assert upstream == ["? > j"] * 3 + ["j > iceberg.curated.events"]
    assert arrows(everything, "iceberg.curated.events", "direction: UPSTREAM")[:2] == [
        "delta.raw.orders > j",
        "iceberg.curated.secrets > j",
    ]


@pytest.mark.parametrize("secret", ["token", "password"])
def test_a_first_look_asks_for_the_secret_that_trino_wants(trino, tmp_path, secret):
    answer = trino.issuer.token("some") if secret == "token" else PASSWORD
    (tmp_path / "typed").write_text(answer + "\n")
    arguments = ["serve", "--trino", trino.url, "--user", "some", "--ca-file", trino.ca_file]

    with (tmp_path / "typed").open() as typed, running(tmp_path, *arguments, stdin=typed) as server:
        assert server.signed_in[0].columns("delta.curated.customers") == ["id", "name"]
    unanswered = subprocess.run(
        [LAKEGRAPH, *arguments, "--port", "0"],
        cwd=tmp_path,
        input="",
        capture_output=True,
        text=True,
    )
    assert "wants a password or token" in unanswered.stderr


@pytest.mark.parametrize(
    ("change", "status", "advice"),
    [
        ({}, 0, f"shows {SERVICE_USER} delta, hive, iceberg, memory"),
        ({"metastores": []}, 0, "may share a metastore"),
        ({"metastores": [{"catalogs": ["delta", "dleta"]}]}, 1, "names the catalog dleta"),
        ({"service_token": "wrong"}, 1, "Set a service_token"),
        ({"service_user": "root"}, 1, "belong to root"),
        ({"ca_file": None}, 1, "Set ca_file"),
    ],
)
def test_doctor_finds_the_usual_mistakes(trino, tmp_path, change, status, advice):
    settings = {
        key: value for key, value in (engine_settings(trino) | change).items() if value is not None
    }
    config = write_config(
        tmp_path, auth={"issuer": trino.issuer.url, "audience": AUDIENCE}, engines={"w": settings}
    )
    result = invoke("doctor", "--config", config)

    assert result[0] == status
    assert advice in result[1]


@pytest.fixture
def cable(trino):
    with Cable(trino.port) as cable:
        yield cable


def test_with_trino_stopped_the_answer_is_an_outage_and_never_an_empty_list(cable, start):
    engine = {"url": f"https://127.0.0.1:{cable.port}"}
    gateway = start(engine, policy={"visibility_ttl_seconds": 0.5})
    admin = gateway.user("everything", "platform_admin")
    admin.post(event("j", [outside("a.b")], ["raw.orders"]))
    table = admin.get("delta.raw.orders")
    with cable.cut():
        time.sleep(0.5)
        for query in (
            CATALOGS,
            "{ landing { state } }",
            "{ entities { totalCount } }",
            f'{{ node(id: "{public_id(table["urn"])}") {{ id }} }}',
            '{ table(catalog: "delta", schema: "no", name: "such") { id } }',
        ):
            reply = admin.reply(query)
            error = only_error(reply)
            assert list(reply["data"].values()) == [None]
            assert (error["code"], error["dependency"], error["retryable"]) == (
                "DEPENDENCY_UNAVAILABLE",
                "warehouse",
                True,
            )
            assert "127.0.0.1" not in error["message"]
        assert admin.sync()[0]["state"] == "FAILED"
    assert admin.get("delta.raw.orders") == table
