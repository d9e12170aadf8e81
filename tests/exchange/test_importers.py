"""Other tools' files: OpenMetadata's, DataHub's, and data contracts."""

# ruff: noqa: E501
import json
import os
import random
from importlib.resources import files

import jsonschema
import pytest
import yaml
from datahub.ingestion.source.metadata.business_glossary import BusinessGlossaryConfig

from tests.exchange.test_exporting import EVERYTHING, reported
from tests.harness.exchange import (
    apply,
    attempt,
    differences,
    export,
    exported_rows,
    post_files,
    problems,
)
from tests.harness.lakehouse import urn
from tests.harness.stores import only_on

pytestmark = only_on("sqlite")
ORDERS, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"

TERMS = """parent,name*,displayName,description,synonyms,relatedTerms,references,tags,reviewers,owner,glossaryStatus
Biz.Orders,Status,,Of an order,,,,,,,Approved
,Orders,Sales orders,"<p>What is <strong>sold</strong> &amp; paid</p>",Deals;Buys,Biz.Billing,,,user:bo,team;sales,Approved
,Billing,Billing,,,synonym:Other.Money,,,,,Draft
Biz.Billing,Status,,Of a bill,,,,,,,Approved
"""
ASSETS = """name*,displayName,description,owner,tags,glossaryTerms,tiers,certification,retentionPeriod,sourceUrl,domains,extension,entityType*,fullyQualifiedName,column.dataType
curated,,Cleaned,team:data,,,,,,,Sales;Ops,,databaseSchema,\"\"\"my.trino\"\".lake.curated",
orders,Orders,Orders as they arrive,user:ann,Kind.Raw,,Tier.Tier1,Certification.Gold,P30D,,,,table,trino.lake.raw.orders,
status,,,,,Biz.Billing.Status;Biz.New,,,,,,,column,trino.lake.raw.orders.status,VARCHAR
tidy,,A procedure,,,,,,,,,,storedProcedure,trino.lake.raw.tidy,
"""
COLUMNS = """column.name*,column.displayName,column.description,column.dataType*,column.tags,column.glossaryTerms
address.city,Town,Where they live,STRING,Geo.City,
"""


def glossary(client):
    return {each.pop("name"): each for each in yaml.safe_load(export(client, "yaml"))["glossary"]}


def test_openmetadata_exports_are_carried_over_and_the_rest_is_listed(gateway):
    report = apply(gateway.admin, {"terms.csv": TERMS})
    assert glossary(gateway.admin) == {
        "Billing": {},
        "Billing.Status": {"description": "Of a bill", "parent": "Billing"},
        "Orders": {
            "description": "What is **sold** & paid",
            "stewards": ["group:sales", "user:bo"],
            "synonyms": ["Sales orders", "Deals", "Buys"],
            "relatedTerms": ["Billing"],
        },
        "Status": {"description": "Of an order", "parent": "Orders"},
    }
    assert report["notes"] == [
        "terms.csv: Not carried over: glossaryStatus (4).",
        "terms.csv, line 5: 'Status' is taken, so it becomes 'Billing.Status'.",
        "terms.csv, line 4: The related term 'Money' is not defined.",
    ]

    report = apply(gateway.admin, {"assets.csv": ASSETS})

    assert exported_rows(gateway.admin) == {
        "lake.curated": {"description": "Cleaned", "owners": "group:data", "domain": "Sales"},
        # Its description is the engine's comment, which stays free to change.
        "lake.raw.orders": {"tags": "Kind.Raw; Tier.Tier1", "owners": "user:ann"}
        | {"certified": "yes", "certification note": "Gold"},
        "lake.raw.orders.status": {"terms": "Billing.Status; New"},
    }
    assert report["notes"] == [
        "assets.csv: Not carried over: a further domain (1), displayName (1), "
        "retentionPeriod (1), storedProcedure (1)."
    ]
    assert apply(gateway.admin, {"terms.csv": TERMS, "assets.csv": ASSETS})["changes"] == []


def test_openmetadata_export_of_one_table_needs_that_table_named(gateway):
    ((_, message),) = problems(attempt(gateway.admin, COLUMNS))
    assert message.endswith("Give that with --within.")
    apply(gateway.admin, COLUMNS, within=CUSTOMERS)
    assert exported_rows(gateway.admin) == {
        f"{CUSTOMERS}.address.city": {"description": "Where they live", "tags": "Geo.City"}
    }


DATAHUB_GLOSSARY = """
version: 1
source: Ours
owners: {users: [ann]}
nodes:
- name: Personal Data
  description: About people
  owners: [{groups: [privacy]}, {users: [bo], type: STAKEHOLDER}]
  terms:
  - {name: E-mail address, description: Where to write, inherits: [Personal Data.Contact]}
  - {name: Contact, id: "urn:li:glossaryTerm:4f2a", description: A way in, custom_properties: {a: b}}
terms:
- {name: Revenue, description: Money}
"""
DATAHUB_CSV = f"""resource,subresource,glossary_terms,tags,owners,ownership_type,description,domain
"{urn("curated.orders")}",,[urn:li:glossaryTerm:Revenue],[urn:li:tag:gold|urn:li:tag:a b],[urn:li:corpuser:ann|urn:li:corpGroup:sales],TECHNICAL_OWNER,Clean,urn:li:domain:Sales
"urn:li:dataset:(urn:li:dataPlatform:hive,curated.customers,PROD)",[version=2.0].[type=string].Email,[urn:li:glossaryTerm:Personal-Data.E-mail-address|urn:li:glossaryTerm:4f2a],,,,,
"""


def test_datahub_glossary_and_csv_are_carried_over(gateway):
    BusinessGlossaryConfig.model_validate(yaml.safe_load(DATAHUB_GLOSSARY))
    gateway.admin.sync()
    given = {"enrich.csv": DATAHUB_CSV, "glossary.yml": DATAHUB_GLOSSARY}

    report = apply(gateway.admin, given)

    below = {"parent": "Personal Data", "stewards": ["group:privacy"]}
    assert glossary(gateway.admin) == {
        "Contact": {"description": "A way in"} | below,
        "E-mail address": {"description": "Where to write", "relatedTerms": ["Contact"]} | below,
        "Personal Data": {"description": "About people", "stewards": ["group:privacy"]},
        "Revenue": {"description": "Money", "stewards": ["user:ann"]},
    }
    assert exported_rows(gateway.admin) == {
        f"{CUSTOMERS}.Email": {"terms": "Contact; E-mail address"},
        ORDERS: {"description": "Clean", "tags": "a b; gold", "owners": "group:sales; user:ann"}
        | {"terms": "Revenue", "domain": "Sales"},
    }
    assert report["notes"] == [
        "enrich.csv: Not carried over: ownership_type (1).",
        "glossary.yml: Not carried over: an owner who only consumes or has a stake (1), "
        "custom_properties (1), source (1), the kind of a relation (1).",
    ]
    assert apply(gateway.admin, given)["changes"] == []


CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: c-orders
name: Orders
version: 1.10.0
status: active
domain: Sales
price: {priceAmount: 1}
servers: [{server: p, type: trino, host: t, port: 8080, catalog: lake, schema: curated}]
team:
  name: sales
  members: [{username: ann, role: Owner}, {username: bo, role: Analyst}]
schema:
- name: sales_orders
  physicalName: orders
  description: What was sold
  properties:
  - {name: key, physicalName: id, physicalType: bigint, primaryKey: true, required: true}
  - name: amount
    physicalType: decimal(12,2)
    logicalTypeOptions: {minimum: 0}
    quality:
    - {metric: nullValues, mustBeLessThan: 1, unit: percent, severity: warning}
    - {type: sql, query: SELECT 1, mustBe: 1}
  - name: status
    quality:
    - {id: known, metric: invalidValues, arguments: {validValues: [new, no]}, mustBeLessThan: 5}
  - {name: placed_at, physicalType: date}
  quality:
  - {metric: rowCount, mustBeBetween: [0, 100], scheduler: cron, schedule: 0 20 * * *}
  - {metric: duplicateValues, arguments: {properties: [key, status]}, mustBe: 0}
slaProperties:
- {property: latency, value: 1.5, unit: h, element: sales_orders.placed_at}
- {property: retention, value: 3, unit: y}
"""


def orders_of(client):
    entities = yaml.safe_load(export(client, "yaml"))["entities"]
    return next(each for each in entities if each["name"] == ORDERS)


def test_a_contract_gives_its_rules_and_freshness_and_lists_the_rest(gateway):
    report = apply(gateway.admin, {"c.yaml": CONTRACT})

    orders = orders_of(gateway.admin)
    assert (orders["owners"], orders["domain"]) == (["group:sales", "user:ann"], "Sales")
    quality = orders["quality"]
    assert (quality["enabled"], quality["schedule"]) == (True, "0 20 * * *")
    assert {rule.pop("name"): rule for rule in quality["rules"]} == {
        "amount is in range": {"check": {"range": {"column": "amount", "min": "0"}}},
        "amount nullValues": {"severity": "WARNING", "check": {"notNull": {"column": "amount"}}}
        | {"tolerance": {"percent": 0.999999}},
        "duplicateValues": {"check": {"unique": {"columns": ["id", "status"]}}},
        "id is required": {"check": {"notNull": {"column": "id"}}},
        "known": {"check": {"acceptedValues": {"column": "status", "values": ["new", "no"]}}}
        | {"tolerance": {"rows": 4}},
        "placed_at is fresh": {
            "check": {"freshness": {"column": "placed_at", "maxAgeSeconds": 5400}}
        },
        "primary key": {"check": {"unique": {"columns": ["id"]}}},
        "rowCount": {"check": {"rowCount": {"minRows": 1, "maxRows": 99}}},
    }
    assert report["notes"][:2] == [
        "c.yaml, line 25: Not carried over: a sql rule.",
        "c.yaml: Not carried over: a team member who is no owner (1), price (1), "
        "the service level retention (1).",
    ]
    (mismatch,) = report["notes"][2:]
    assert mismatch.startswith(f"c.yaml, line 29: {ORDERS}.placed_at is timestamp")
    assert apply(gateway.admin, {"c.yaml": CONTRACT})["changes"] == []


def broken(client, change, column=None, **more):
    query = """query($changes: [ProposedChange!]!) { checkChanges(changes: $changes) {
        checks { safe brokenContracts { name version } } } }"""
    proposed = {"ref": {"name": ORDERS}, "change": change, "column": column, **more}
    (check,) = client.ask(query, changes=[proposed])["checks"]
    assert not (check["safe"] and check["brokenContracts"])
    return [f"{each['name']} {each['version']}" for each in check["brokenContracts"]]


def test_a_change_check_reports_what_breaks_a_contract(gateway):
    admin = gateway.admin
    apply(admin, {"c.yaml": CONTRACT})

    assert broken(admin, "DROP") == broken(admin, "RENAME", "status") == ["Orders 1.10.0"]
    assert broken(admin, "RETYPE", "amount", newType="decimal(14,2)") == ["Orders 1.10.0"]
    assert broken(admin, "RETYPE", "placed_at", newType="DATE") == []
    assert broken(admin, "RETYPE", "status", newType="char(3)") == []
    assert broken(admin, "DROP", "day") == broken(admin, "LOGIC", "amount") == []

    newer = yaml.safe_load(CONTRACT) | {"version": "2.0.0", "slaProperties": []}
    del newer["schema"][0]["properties"][3]
    apply(admin, {"c.yaml": yaml.safe_dump(newer)})
    assert (broken(admin, "DROP", "placed_at"), broken(admin, "DROP", "id")) == (
        [],
        ["Orders 2.0.0"],
    )
    apply(admin, {"c.yaml": yaml.safe_dump(newer | {"status": "retired"})})
    assert broken(admin, "DROP") == broken(admin, "DROP", "id") == []


def test_a_contract_that_names_a_missing_column_is_refused_at_that_line(gateway):
    report = attempt(gateway.admin, {"c.yaml": CONTRACT.replace("name: amount", "name: amunt")})
    message = (
        f"Nothing that you can see is called '{ORDERS}.amunt'. Did you mean '{ORDERS}.amount'?"
    )
    assert (20, message) in problems(report)
    assert exported_rows(gateway.admin) == {}


def test_a_table_exports_as_a_valid_contract_that_gives_its_rules_back(start, new_store):
    first, second = reported(start()), reported(start(store={"url": new_store()}))
    apply(first.admin, {"everything.yaml": EVERYTHING})
    apply(first.admin, {"c.yaml": CONTRACT})
    apply(first.admin, f"name,owners,description\n{ORDERS},group:zoo,\n{ORDERS}.lines.sku,,An item")
    schema = json.loads((files("open_data_contract_standard") / "schema.json").read_text())

    for table in (CUSTOMERS, ORDERS):
        contract = export(first.admin, "odcs", within=table)
        jsonschema.validate(yaml.safe_load(contract), schema)
    report = apply(second.admin, {"orders.odcs.yaml": contract})

    assert report["notes"] == []
    assert (f"{ORDERS}.lines.sku", "description", [], ["An item"]) in differences(report)
    for key in ("description", "tags", "owners", "domain", "quality"):
        assert orders_of(second.admin)[key] == orders_of(first.admin)[key]


SAMPLES = {
    "terms.csv": TERMS,
    "assets.csv": ASSETS,
    "enrich.csv": DATAHUB_CSV,
    "glossary.yml": DATAHUB_GLOSSARY,
    "c.yaml": CONTRACT,
    "own.yaml": EVERYTHING,
}
ODD_VALUES = [
    None,
    "",
    "x",
    ".",
    '"',
    [],
    {},
    ["x"],
    [[]],
    [{}],
    {"a": None},
    -1,
    1e99,
    True,
    "nan",
]


def _with_odd_value(chance, value):
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _with_odd_value(chance, value[key])
    return value


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gets_a_report_and_never_a_crash(gateway, name):
    chance, sample, refused = random.Random(name), SAMPLES[name], 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "40"))):
        at = chance.randrange(len(sample))
        text = sample[:at] + chance.choice('",;.|\n[]:\0 ') + sample[at + chance.randrange(9) :]
        if not name.endswith(".csv") and chance.random() < 0.8:
            text = yaml.safe_dump(_with_odd_value(chance, yaml.safe_load(sample)))
        reply = post_files(gateway.admin, {name: text}, partial=True)
        assert reply.status_code == 200, text
        refused += bool(reply.json()["problems"])
    assert refused
