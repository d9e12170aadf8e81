"""Fills a store of each kind, and saves its dump with the answers that it gave.

Run it once for each release, with that release's code. CONTRIBUTING.md has the command.
"""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing

from tests.catalog.test_quality_config import save
from tests.changes.conftest import receiver  # noqa: F401
from tests.changes.test_notices import NOTICE, SECRET
from tests.connections.managing import do, serve_directly
from tests.harness import lakehouse
from tests.harness.columns import fed
from tests.harness.events import at, dataset, event, outside
from tests.harness.gateway import ref
from tests.harness.project import project, settings
from tests.releases.stores import EVERYTHING, FOLDER, HOME, sections
from tests.services.process import eventually
from tests.sources.dbt_project import write
from tests.tables.asking import rules, run_rules

ORDERS, CUSTOMERS, REVENUE = "lake.curated.orders", "lake.curated.customers", "lake.marts.revenue"
FINANCE = {"kind": "GROUP", "name": "finance"}


def test_save(request, launch, new_store, receiver):  # noqa: F811
    HOME.mkdir(parents=True)
    request.addfinalizer(lambda: shutil.rmtree(HOME))
    lake, url = lakehouse.build(HOME / "lake"), new_store()
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}", "secret": SECRET}
    more = {"store": {"url": url}, "webhooks": {"chat": hook}}
    gateway = launch(**sections(lake), **more)
    admin = gateway.admin

    sync_a_changing_lake(admin, lake)
    load_lineage(admin)
    edit(gateway)
    connect(admin)
    notice = admin.mutate("sendChangeNotice", ORDERS, "notice { id }", change="DROP")["notice"][
        "id"
    ]
    eventually(lambda: "DELIVERED" in str(admin.ask(NOTICE, id=notice)))
    answers = admin.reply(EVERYTHING)
    assert "errors" not in answers, answers["errors"]
    gateway.call(gateway.installation.history.save)

    folder, kind = FOLDER / os.environ["RELEASE"], request.node.callspec.params["new_store"]
    answers = {"everything": answers["data"], "notice": [notice, admin.ask(NOTICE, id=notice)]}
    for name, text in {"sql": dump(request, url), "json": json.dumps(answers)}.items():
        (folder / f"{kind}.{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def sync_a_changing_lake(admin, lake):
    """It ends as `lakehouse.build` makes it."""
    lakehouse.create_table(lake, "marts/revenue", day="date", total="double", tax="double")
    lakehouse.create_table(lake, "raw/gone")
    admin.sync()
    admin.listed("DATASET")
    save(admin, REVENUE, rules(taxed={"notNull": {"column": "tax"}}))
    lakehouse.create_table(lake, "marts/revenue", day="date", total="double")
    shutil.rmtree(lake / "raw/gone")
    admin.sync()


def load_lineage(admin):
    source, path = outside("shop.public.orders"), dataset("in/orders", "s3://files")
    checked = {"assertions": [{"assertion": "not_null", "column": "id", "success": False}]}
    admin.post(
        event("load", [source], [fed("raw.orders", (source, "id", "id"))], 1, parent="nightly"),
        event("load", [path], [dataset("raw.orders", dataQualityAssertions=checked)], 2),
        event(
            "copy", [dataset("c", "s3://files", symlink="curated.customers")], [outside("a.b.c")]
        ),
        event(
            "tidy", [], [outside("a.b.d", lifecycleStateChange={"lifecycleStateChange": "DROP"})]
        ),
        event("wrong", ["raw.orders"], [outside("a.b.e")]),
    )
    queries = ["SELECT id FROM curated.orders", "INSERT INTO MARTS.REVENUE SELECT 1, 2"]
    rows = ({"query": each, "user": "ann", "timestamp": at(3)} for each in queries)
    log = write(HOME / "log.jsonl", "\n".join(map(json.dumps, rows)))
    manifest = write(HOME / "manifest.json", project())
    sources = [
        {"name": "shop", "kind": "dbt", "settings": settings(manifest)},
        {"name": "log", "kind": "sql", "settings": settings(log) | {"platform": "trino"}},
    ]
    do(admin, "setSources", sources=sources)
    admin.sync(names=["shop", "log"])
    admin.mutate("addUpstreams", REVENUE, upstreams=[ref(CUSTOMERS)])
    do(admin, "suppressEdge", **{"from": ref("lake.raw.orders"), "to": ref(ORDERS)})
    admin.mutate("mergeDatasets", {"name": "postgres.a.b.c"}, other={"name": "postgres.a.b.e"})
    admin.mutate("removeAlias", CUSTOMERS, alias="s3://files/c")


def edit(gateway):
    admin = gateway.admin
    do(admin, "saveGlossaryTerm", name="Churn", synonyms=["Attrition"], stewards=[FINANCE])
    do(admin, "saveDomain", name="Sales")
    do(admin, "savePropertyDefinition", name="Days", type="NUMBER")
    do(admin, "setOwnerContacts", owner=FINANCE, contacts=[{"kind": "CHAT", "value": "#money"}])
    admin.mutate("addOwners", "lake.marts", owners=[FINANCE])
    admin.mutate("setDomain", "lake.marts", domain="Sales")
    admin.mutate("setDescription", ORDERS, description="Zebras, 表 and 'quotes'.")
    admin.mutate("addTags", ORDERS, tags=["core"])
    admin.mutate("addTerms", f"{ORDERS}.amount", terms=["Churn"])
    admin.mutate("setProperties", ORDERS, properties=[{"name": "Days", "values": ["400"]}])
    admin.mutate("setCertification", ORDERS, certified=True, note="Reconciled.")
    admin.mutate("setDeprecation", "lake.raw.orders", deprecated=True, replacement=ref(ORDERS))
    admin.mutate("confirmOwnership", ORDERS)
    admin.mutate("reviewTag", f"{CUSTOMERS}.ssn", tag="PII", confirmed=True)
    admin.mutate("reviewTag", f"{CUSTOMERS}.Email", tag="PII", confirmed=False)
    admin.mutate("recordView", ORDERS)
    run_rules(admin, ORDERS, id={"notNull": {"column": "id"}}, full={"rowCount": {"minRows": 1}})
    gateway.analyst.mutate("requestAccess", "lake.raw.orders", reason="For the returns report.")


def connect(admin):
    """Neither is reached again: one serves another workspace, and the other has no catalog."""
    with closing(sqlite3.connect(file := HOME / "till.db")) as db:
        db.execute("CREATE TABLE sales (id integer)")
    serve_directly(admin, "till", "sqlite", {"path": str(file), "sync_interval_seconds": 0})
    do(admin, "setTarget", catalog="till", workspace="shop")
    do(admin, "removeTarget", catalog="till", workspace="default")
    login = {"host": "db.example.com", "database": "d", "user": "u", "password": "correct horse"}
    do(admin, "createConnection", name="shop_db", kind="postgresql", settings=login)


def dump(request, url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as db:
            return "\n".join(db.iterdump())
    file = HOME / "dump.sql"
    request.getfixturevalue("postgresql").tool("pg_dump", "--no-owner", f"--file={file}", url)
    return file.read_text()
