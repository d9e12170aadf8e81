"""Exports hold what people entered, and give the same files after a trip through a fresh store."""

import csv
import io
import random
import shutil

import pytest
import yaml
from openpyxl import load_workbook

from tests.harness.events import event
from tests.harness.exchange import (
    apply,
    attempt,
    differences,
    export,
    exported_rows,
    get_file,
    problems,
)
from tests.harness.stores import only_on, stores_in_turn

ORDERS, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"
FORMATS = ("yaml", "csv", "xlsx")
EVERYTHING = f"""
glossary:
- {{name: Net, parent: Revenue, relatedTerms: [Churn], synonyms: [Netto], stewards: ["group:fin"]}}
- {{name: Revenue, description: Money in}}
- {{name: Churn}}
domains: [{{name: Online, parent: Sales}}, {{name: Sales}}]
properties: [{{name: Tier, type: number, allowedValues: [1, 2]}}, {{name: Regions, multiple: yes}}]
entities:
- {{name: lake, owners: "group:platform"}}
- {{name: lake.curated, domain: Sales}}
- name: {ORDERS}
  tags: [no, 1.10]
  removeTags: [reported]
  terms: Net
  properties: {{Tier: 1, Regions: [EU, "US; East"]}}
  certified: true
  contracts: [{{id: c1, version: 1.10}}]
  upstreams: [lake.raw.orders]
  quality:
    enabled: true
    schedule: 0 6 * * *
    rules:
    - name: a
      check: {{notNull: {{column: AMOUNT}}}}
      tolerance: {{percent: 0.5}}
      severity: warning
    - {{name: b, check: {{range: {{column: amount, min: 0.10}}}}}}
    - {{name: c, check: {{rowCount: {{minRows: 0}}}}}}
    - {{name: d, check: {{references: {{column: customer_id, to: {CUSTOMERS}, toColumn: id}}}}}}
- {{name: {CUSTOMERS}.ssn, tags: pii}}
- {{name: {CUSTOMERS}.id, removeTags: PII}}
- {{name: "urn:li:dataset:(urn:li:dataPlatform:kafka,clicks,PROD)", description: A topic}}
"""


def reported(gateway):
    """Sync, and post what a source says of the orders."""
    posted = event("load", outputs=["curated.orders"])
    posted["inputs"] = [{"namespace": "kafka", "name": "clicks"}]
    posted["outputs"][0]["facets"] = {"tags": {"tags": [{"key": "reported", "value": "true"}]}}
    gateway.admin.sync()
    gateway.admin.post(posted)
    return gateway


def exports(client):
    return {f"all.{name}": export(client, name) for name in FORMATS}


def test_an_export_applied_to_a_fresh_store_exports_the_same_files(start, new_store):
    first, second = reported(start()), reported(start(store={"url": new_store()}))
    apply(first.admin, {"everything.yaml": EVERYTHING})
    files = exports(first.admin)

    assert apply(first.admin, files)["changes"] == []
    apply(second.admin, files)

    assert exports(second.admin) == files
    document = yaml.safe_load(files["all.yaml"])
    assert [each["name"] for each in document["glossary"]] == ["Churn", "Net", "Revenue"]
    entities = {each.pop("name"): each for each in document["entities"]}
    assert len(entities) == 6
    orders = entities[ORDERS]
    assert (orders["tags"], orders["removeTags"]) == (["1.10", "no"], ["reported"])
    assert orders["upstreams"] == ["lake.raw.orders"]
    assert [rule["check"] for rule in orders["quality"]["rules"]] == [
        {"notNull": {"column": "amount"}},
        {"range": {"column": "amount", "min": "0.10"}},
        {"rowCount": {"minRows": 0}},
        {"references": {"column": "customer_id", "to": CUSTOMERS, "toColumn": "id"}},
    ]
    assert second.admin.get(f"{CUSTOMERS}.id", "rejectedTags") == {"rejectedTags": ["PII"]}


PIECES = [
    *("=1+1", "+1", "-2", "@sum(A1)", "'", "'=x", '"', ",", ";", "|", "\t", " ", "#N/A", "007"),
    *(
        "1e5",
        "null",
        "_x000D_",
        "_x005F_",
        "é",
        "漢",
        "😀",
        "\\",
        ": ",
        "- ",
        "<b>",
        "&amp;",
        "name",
    ),
]
BREAKS = ["\n", "\r\n", "\n\n", "\x0b", "\x1b", "\x85", "\u2028", "\ufeff", "\n...\n"]


@stores_in_turn("seed", range(4))
def test_awkward_text_survives_each_format_and_is_never_a_formula(start, new_store, seed):
    chance, first = random.Random(seed), start()

    def text(pieces=PIECES):
        return "".join(chance.choices(pieces, k=chance.randint(1, 4))).strip() or "x"

    subjects = list(exported_rows(first.admin, all=True))
    entities = [
        {"name": name, "description": text(PIECES + BREAKS) + chance.choice(["", "\n\n"])}
        | {"tags": [text(), text()], "owners": [f"user:{text()}"], "terms": [text()]}
        for name in subjects
    ]
    apply(first.admin, {"e.yaml": yaml.safe_dump({"entities": entities})}, createMissing=True)
    files = exports(first.admin)
    fields = "description tags { name } owners { name } glossaryTerms { name }"
    query = f"{{ entities(kinds: [DATASET, COLUMN], first: 99) {{ nodes {{ {fields} }} }} }}"

    def shown(client):
        nodes = client.ask(query)["nodes"]
        return [it | {"description": it["description"].replace("\r", "").strip()} for it in nodes]

    for name, data in files.items():
        second = start(store={"url": new_store()})
        apply(second.admin, {name: data}, createMissing=True)
        assert export(second.admin, name.removeprefix("all.")) == data
        assert shown(second.admin) == shown(first.admin)
        assert apply(first.admin, {name: data})["changes"] == []
    rows = csv.reader(io.StringIO(files["all.csv"].decode("utf-8-sig"), newline=""))
    assert [cell for row in rows for cell in row if cell.lstrip()[:1] in tuple("=+-@")] == []
    sheet = load_workbook(io.BytesIO(files["all.xlsx"])).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}


def test_what_sources_say_is_exported_only_on_request_and_never_becomes_an_edit(gateway):
    admin = reported(gateway).admin
    admin.mutate("addTags", ORDERS, tags=["mine"])
    assert exported_rows(admin) == {ORDERS: {"tags": "mine"}}

    rows = exported_rows(admin, all=True)

    assert rows[ORDERS] == {"tags": "mine", "source type": "dataset", "source tags": "reported"}
    assert rows["lake.raw.orders.amount"]["source description"] == "In euros"
    assert not [name for name in rows if "information_schema" in name or "cogrion" in name]
    for name in FORMATS:
        report = apply(admin, {f"a.{name}": export(admin, name, all=True)})
        assert (report["changes"], report["notes"]) == ([], [])
        assert report["unchangedCount"] == len(rows)


def test_an_export_can_be_of_one_schema_or_table(gateway):
    assert [*exported_rows(gateway.admin, all=True, within="lake.marts")] == [
        *("lake.marts", "lake.marts.revenue", "lake.marts.revenue.day", "lake.marts.revenue.total")
    ]
    assert len(exported_rows(gateway.admin, all=True, within="lake.marts.revenue")) == 3
    assert get_file(gateway.analyst, "csv", within="lake.raw").status_code == 404


def test_yaml_adds_edges_and_rules_and_replaces_only_what_the_caller_sees(gateway):
    def rules(*columns):
        return [{"name": each, "check": {"notNull": {"column": each}}} for each in columns]

    def document(upstreams, columns):
        entity = {"name": CUSTOMERS, "upstreams": upstreams, "quality": {"rules": rules(*columns)}}
        return {"a.yaml": yaml.safe_dump({"entities": [entity]})}

    def exported(client):
        (entity,) = yaml.safe_load(export(client, "yaml"))["entities"]
        return entity["upstreams"], [rule["name"] for rule in entity["quality"]["rules"]]

    apply(gateway.admin, document(["lake.raw.orders"], ["ssn"]))
    apply(gateway.admin, document([ORDERS], ["id"]))
    assert exported(gateway.admin) == ([ORDERS, "lake.raw.orders"], ["id", "ssn"])
    assert exported(gateway.analyst) == ([ORDERS], ["id"])
    replacement = document(["lake.marts.revenue"], ["Email"])
    refused = attempt(gateway.analyst, replacement)
    assert {each["code"] for each in refused["problems"]} == {"FORBIDDEN"}

    report = apply(gateway.user("analyst", "steward", groups=()), replacement, replace=True)

    assert differences(report)[-1][2:] == (
        ['id: "notNull": {"column": "id"}'],
        ['Email: "notNull": {"column": "Email"}'],
    )
    assert exported(gateway.admin) == (["lake.marts.revenue", "lake.raw.orders"], ["Email", "ssn"])
    ((_, message),) = problems(attempt(gateway.admin, document([], ["nothing"])))
    assert message.startswith("Rule 'nothing': ")


@only_on("sqlite")
@pytest.mark.parametrize("lost", ["lake", "table"])
def test_an_export_fails_where_an_engine_does_unless_partial(start, lake, lost):
    admin = start(policy={"visibility_ttl_seconds": 0}).admin
    apply(admin, f"name,description\n{ORDERS}.id,The key\n{CUSTOMERS},People")
    if lost == "lake":
        shutil.move(lake, lake.with_name("gone"))
    else:
        for commit in (lake / "curated/orders/_delta_log").glob("*.json"):
            commit.write_text("damaged")

    reply = get_file(admin, "csv")

    assert reply.status_code == 503
    assert "A partial export leaves" in reply.json()["errors"][0]["message"]
    assert [*exported_rows(admin, partial=True)] == [CUSTOMERS] * (lost == "table")
