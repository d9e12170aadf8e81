"""What Glue needs beyond the contract."""

import json
from datetime import timedelta

import pytest
from pydantic import ValidationError

from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.glue import connector as glue_client
from lakegraph.identity.parsing import parse_address, parse_name
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput, CredentialsRefused
from lakegraph.model.reach import Reach
from tests.connections.asking import call, connected
from tests.services.double import Double
from tests.services.glue import ACCOUNT, ENTRIES, REGION
from tests.services.s3 import KEYS

Settings = CONNECTORS.load("glue").settings
ROLE = f"arn:aws:iam::{ACCOUNT}:role/reader"


def on_moto(test):
    return pytest.mark.services(pytest.mark.xdist_group("glue")(test))


class Pages(Double):
    """moto neither pages nor checks who calls."""

    def answer(self, request):
        page = int(request.json.get("NextToken", 0))
        entries = [{"Name": f"name_{page}"}]
        more = {"NextToken": str(page + 1)} if page < 2 else {}
        return 200, {"DatabaseList": entries, "TableList": entries, **more}

    def signers(self):
        signatures = (request.headers["Authorization"] for request in self.requests)
        return [signature.split("Credential=")[1].split("/")[0] for signature in signatures]


@pytest.fixture(autouse=True)
def _a_machine_with_a_key(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ambient")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "ambient")


@pytest.fixture
def pages():
    with Pages() as server:
        yield server


@on_moto
def test_each_entry_has_its_true_format_and_columns(sites):
    with connected("glue", sites("glue").settings) as client:
        found = {table.name: table for table in client.describe(call(), "shop", None)}
        many = client.describe(call(), "shop", [*ENTRIES, "missing"])
    assert many == list(found.values())
    assert {
        name: (t.readability, t.relation_type, t.table_format, [c.data_type for c in t.columns])
        for name, t in found.items()
        if name != "logs"
    } == {
        "orders": ("READABLE", "TABLE", "ICEBERG", ["bigint", "timestamp", "uuid"]),
        "by_spark": ("READABLE", "TABLE", "DELTA", []),
        "by_athena": ("READABLE", "TABLE", "DELTA", ["timestamp(3) with time zone"]),
        "trips": ("READABLE", "TABLE", "HUDI", ["bigint"]),
        "hive_view": ("READABLE", "VIEW", None, ["integer"]),
        "trino_view": ("READABLE", "VIEW", None, ["row(a integer)"]),
        "stored_view": ("READABLE", "MATERIALIZED_VIEW", None, ["row(a integer)"]),
        "torn_view": ("BROKEN", "VIEW", None, []),
        "bare": ("BROKEN", "TABLE", "HIVE", []),
    }
    geo = Field("geo", "map(varchar, row(x decimal(9,2)))", members=(Field("x", "decimal(9,2)"),))
    members = (Field("post code", "varchar"), geo)
    assert (found["logs"].table_format, found["logs"].comment) == ("HIVE", "Raw logs")
    assert found["logs"].columns == [
        Field("id", "integer", True, "Its key"),
        Field("at", "timestamp(3)", True, ""),
        Field("to", f'array(row("post code" varchar, geo {geo.data_type}))', True, "", members),
        Field("odd", "uniontype<int,string>", True, ""),
        Field("day", "date", True, ""),
    ]
    assert [column.is_nullable for column in found["orders"].columns] == [False, True, None]
    assert found["trino_view"].view_definition == "SELECT 1 id"
    assert found["hive_view"].view_definition == "SELECT id FROM logs"


def test_every_page_is_read_from_the_chosen_catalog(pages):
    settings = {"region": REGION, "url": pages.url, "catalog_id": ACCOUNT, **KEYS}
    with connected("glue", settings) as client:
        names = ["name_0", "name_1", "name_2"]
        assert client.schemas(call()) == client.tables(call(), "shop") == names
    assert {request.json["CatalogId"] for request in pages.requests} == {ACCOUNT}


def test_the_machine_is_used_only_when_asked_for(pages, monkeypatch):
    with connected("glue", {"region": REGION, "url": pages.url, **KEYS}) as client:
        monkeypatch.setenv("AWS_PROFILE", "missing")
        client.test(call())
    monkeypatch.delenv("AWS_PROFILE")
    ambient = {"region": REGION, "url": pages.url, "use_ambient_credentials": True}
    with connected("glue", ambient) as client:
        client.test(call())
    assert pages.signers() == [KEYS["access_key_id"], "ambient"]


@on_moto
def test_a_role_is_assumed_and_again_before_it_expires(sites, pages, monkeypatch):
    role = {"role_arn": ROLE, "external_id": "ours", "sts_url": sites("glue").settings["url"]}
    for margin in (timedelta(minutes=5), timedelta(hours=2)):
        monkeypatch.setattr(glue_client, "RENEWED_BEFORE", margin)
        with connected("glue", {"region": REGION, "url": pages.url, **KEYS, **role}) as client:
            client.test(call())
            client.test(call())
    first, same, second, renewed = pages.signers()
    assert first == same
    assert len({first, second, renewed, KEYS["access_key_id"]}) == 4


def test_a_refusal_is_never_an_empty_schema(pages):
    def refuse(code):
        pages.fault = lambda request: (400, json.dumps({"__type": code}).encode())

    with connected("glue", {"region": REGION, "url": pages.url, **KEYS}) as client:
        refuse("UnrecognizedClientException")
        with pytest.raises(CredentialsRefused):
            client.test(call())
        refuse("AccessDeniedException")
        for names in (None, ["orders"]):
            with pytest.raises(Exception, match="AccessDeniedException"):
                client.describe(call(), "shop", names)


def test_settings_name_the_hosts_the_identity_and_the_place():
    settings = Settings(region="cn-north-1", role_arn=ROLE, **KEYS)
    assert list(map(str, settings.endpoints())) == [
        "glue.cn-north-1.amazonaws.com.cn:443",
        "sts.cn-north-1.amazonaws.com.cn:443",
    ]
    with pytest.raises(BadInput, match="role_arn"):
        Reach(hosts=["glue.*"]).check(settings)
    reported = parse_name(f"arn:aws:glue:cn-north-1:{ACCOUNT}", "table/shop/logs", is_table=True)
    assert parse_address(settings.lineage_address.namespace) == reported.address
    assert Settings(region=REGION, **KEYS).lineage_address is None
    for wrong in (
        {},
        KEYS | {"use_ambient_credentials": True},
        KEYS | {"region": "example.com/"},
        KEYS | {"url": "http://glue.example"},
        KEYS | {"external_id": "ours"},
    ):
        with pytest.raises(ValidationError):
            Settings(**{"region": REGION, **wrong})
