"""A renamed table or column keeps its metadata and its masks, on real engines."""

import json
import shutil

import pytest

from lakegraph.snapshot import renames as snapshot_renames
from tests.catalog.test_quality_config import rules_seen, save
from tests.connections.conftest import shop  # noqa: F401
from tests.connections.managing import serve_directly
from tests.governance.test_suggestions import review
from tests.harness.columns import EDGES, fed, mappings
from tests.harness.events import arrows, event
from tests.harness.lakehouse import create_table, urn
from tests.harness.renames import actions, describe, description, left_behind, move, rename
from tests.harness.stores import only_on
from tests.services.process import eventually
from tests.tables.asking import preview, rules, run_rules, summary

PEOPLE = "SELECT 1 AS id, 'a@b.c' AS mail, 'eu' AS region"
OLD, NEW = "lake.made.people", "lake.made.persons"


def document(admin, table, column="mail"):
    describe(admin, table, "Everyone")
    admin.mutate("addTags", table, tags=["core"])
    describe(admin, f"{table}.{column}", "Where to write")
    review(admin, f"{table}.{column}", True)


def assert_documented(admin, table, column="mail"):
    assert (description(admin, table), admin.tags(table)) == ("Everyone", ["core"])
    assert description(admin, f"{table}.{column}") == "Where to write"
    assert admin.tags(f"{table}.{column}") == ["PII"]


def move_folder(site, old, new):
    (site.lake / old).rename(site.lake / new)


def commit_schema(log, edit):
    """Commits a Delta table's metadata with its schema edited, as RENAME COLUMN does."""
    commits = sorted(log.glob("*.json"))
    lines = [json.loads(line) for file in commits for line in file.read_text().splitlines()]
    metadata = [line["metaData"] for line in lines if "metaData" in line][-1]
    edit(schema := json.loads(metadata["schemaString"]))
    action = {"metaData": metadata | {"schemaString": json.dumps(schema)}}
    (log / f"{len(commits):020}.json").write_text(json.dumps(action))


def test_a_moved_delta_folder_keeps_all_that_was_known_of_it(on_lake):
    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    run_rules(admin, OLD, filled={"notNull": {"column": "mail"}})
    admin.post(event("j", ["raw.orders"], [fed("made.people", ("raw.orders", "id", "id"))]))

    move_folder(on_lake, "made/people", "made/persons")
    # A reader can get there before any sync.
    eventually(lambda: admin.get(NEW))
    assert preview(admin, NEW)["rows"] == [["1", "***", "eu"]]
    admin.sync()

    assert_documented(admin, NEW)
    assert preview(admin, NEW)["rows"] == [["1", "***", "eu"]]
    assert mappings(admin, NEW) == ["raw.orders.id > made.persons.id"]
    assert summary(admin, NEW) == {"status": "PASSED", "passed": 1}
    assert admin.get({"urn": urn("made.people")}) == {"urn": urn("made.persons")}
    assert {"DESCRIPTION_CHANGED", "REMOVED", "CREATED"} <= set(actions(admin, NEW))
    assert left_behind(admin) == {}


def test_on_trino_a_delta_rename_is_suggested_and_masked_until_an_owner_accepts(on_trino, trino):
    schema = f"delta.{on_trino.schema}"
    # Trino alters a Delta table only on S3.
    layout = f"column_mapping_mode = 'name', location = 's3://lake/{on_trino.schema}/people'"
    trino.run(f"CREATE TABLE {schema}.people WITH ({layout}) AS {PEOPLE}")
    trino.run(f"CREATE TABLE {schema}.other AS SELECT 1 AS id")
    admin = on_trino.start()
    admin.sync()
    document(admin, f"{schema}.people")

    trino.run(f"ALTER TABLE {schema}.people RENAME COLUMN mail TO reach")
    trino.run(f"ALTER TABLE {schema}.people RENAME TO persons")

    eventually(lambda: admin.get(f"{schema}.persons"))
    assert preview(admin, f"{schema}.persons")["rows"] == [["1", "***", "eu"]]
    assert left_behind(admin) == {f"{schema}.people": [f"{schema}.persons"]}
    assert move(admin, f"{schema}.people", f"{schema}.persons") is None
    assert left_behind(admin) == {f"{schema}.persons.mail": [f"{schema}.persons.reach"]}
    assert preview(admin, f"{schema}.persons")["rows"] == [["1", "***", "eu"]]
    assert move(admin, f"{schema}.persons.mail", f"{schema}.persons.reach") is None

    assert_documented(admin, f"{schema}.persons", "reach")
    assert preview(admin, f"{schema}.persons")["rows"] == [["1", "***", "eu"]]
    assert left_behind(admin) == {}
    assert actions(admin, f"{schema}.persons").count("METADATA_MOVED") == 2


@only_on("postgresql")
def test_on_postgresql_ids_carry_tables_views_and_swapped_columns(gateway, shop):  # noqa: F811
    shop.run("""CREATE TABLE sales.people AS SELECT 1 id, 'a@b.c'::text mail, 'eu'::text region;
        CREATE VIEW sales.shown AS SELECT id FROM sales.people""")
    admin = gateway.admin
    serve_directly(admin, "shop", "postgresql", shop.settings)
    admin.sync()
    document(admin, "shop.sales.people")
    describe(admin, "shop.sales.shown", "A view")
    run_rules(admin, "shop.sales.people", filled={"notNull": {"column": "mail"}})

    shop.run("""ALTER TABLE sales.people RENAME TO persons;
        ALTER TABLE sales.persons RENAME mail TO reach; ALTER VIEW sales.shown RENAME TO listed""")
    admin.sync()

    table = "shop.sales.persons"
    assert_documented(admin, table, "reach")
    assert description(admin, "shop.sales.listed") == "A view"
    assert rules_seen(admin, table) == {"filled": "reach"}
    assert summary(admin, table) == {"status": "PASSED", "passed": 1}
    assert "TAGS_CHANGED" in actions(admin, f"{table}.reach")

    shop.run("""ALTER TABLE sales.persons RENAME reach TO spare;
        ALTER TABLE sales.persons RENAME region TO reach;
        ALTER TABLE sales.persons RENAME spare TO region""")
    admin.sync()
    assert_documented(admin, table, "region")
    assert preview(admin, table)["rows"] == [["1", "***", "eu"]]


def test_delta_column_ids_carry_a_column_and_a_member_inside_it(gateway, lake):
    table, log = "lake.curated.customers", lake / "curated/customers/_delta_log"

    def number(schema):
        for field in (*schema["fields"], *schema["fields"][3]["type"]["fields"]):
            field["metadata"]["delta.columnMapping.physicalName"] = field["name"]

    def rename_both(schema):
        schema["fields"][3]["name"] = "home"
        schema["fields"][3]["type"]["fields"][0]["name"] = "town"

    commit_schema(log, number)
    admin = gateway.admin
    admin.sync()
    document(admin, table, "address.city")
    before = admin.get(f"{table}.address.city")
    link = ("curated.customers", "address.city", "total")
    admin.post(event("j", ["curated.customers"], [fed("marts.revenue", link)]))

    commit_schema(log, rename_both)
    admin.sync()

    assert_documented(admin, table, "home.town")
    assert admin.get(before, "qualifiedName") == {"qualifiedName": f"{table}.home.town"}
    assert mappings(admin, table) == ["curated.customers.home.town > marts.revenue.total"]
    describe(admin, f"{table}.home.town", "Edited since")
    assert description(admin, f"{table}.home.town") == "Edited since"


def test_a_likely_column_rename_masks_until_a_steward_rejects_it(on_lake):
    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    document(admin, OLD)
    admin.mutate("addOwners", OLD, owners=[{"kind": "USER", "name": "mel"}])
    for name in ("reach", "contact"):
        on_lake.replace("people", PEOPLE.replace("mail", name))
        admin.sync()
        assert preview(admin, OLD)["rows"] == [["1", "***", "eu"]]
    owner = on_lake.gateway.member
    assert left_behind(owner, OLD)[f"{OLD}.mail"] == [f"{OLD}.contact"]

    refused = owner.mutation_reply("rejectRename", f"{OLD}.contact")
    assert refused["errors"][0]["extensions"]["code"] == "FORBIDDEN"
    admin.mutate("rejectRename", f"{OLD}.contact")

    assert preview(admin, OLD)["rows"] == [["1", "a@b.c", "eu"]]
    assert left_behind(owner)[f"{OLD}.mail"] == []


def test_an_owner_accepts_a_suggestion_and_cannot_move_a_governed_tag_elsewhere(on_lake):
    on_lake.create("people", PEOPLE)
    admin, owner = on_lake.start(), on_lake.gateway.member
    document(admin, OLD)
    admin.mutate("addOwners", OLD, owners=[{"kind": "USER", "name": "mel"}])
    move_folder(on_lake, "made/people", "made/persons")
    on_lake.replace("persons", PEOPLE.replace("mail", "reach"))
    admin.sync()

    assert move(owner, f"{NEW}.mail", f"{NEW}.region") == "FORBIDDEN"
    assert move(owner, f"{NEW}.misspelt", f"{NEW}.reach") == "NOT_FOUND"
    assert preview(owner, NEW)["rows"] == [["1", "***", "eu"]]

    assert move(owner, f"{NEW}.mail", f"{NEW}.reach") is None
    assert_documented(owner, NEW, "reach")
    assert preview(owner, NEW)["rows"] == [["1", "***", "eu"]]


def test_a_table_that_is_swapped_in_keeps_the_names_metadata_and_the_old_one_its_masks(on_lake):
    for name in ("people", "people_new"):
        on_lake.create(name, PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    admin.post(event("build", ["raw.orders"], ["made.people_new"]))

    move_folder(on_lake, "made/people", "made/people_old")
    admin.sync()
    move_folder(on_lake, "made/people_new", "made/people")
    admin.sync()

    assert_documented(admin, OLD)
    assert arrows(admin, OLD) == ["build > made.people", "raw.orders > build"]
    assert description(admin, "lake.made.people_old") is None
    assert preview(admin, "lake.made.people_old")["rows"] == [["1", "***", "eu"]]


def test_a_name_that_is_used_again_days_later_starts_empty(on_lake, monkeypatch):
    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    move_folder(on_lake, "made/people", "made/persons")
    admin.sync()

    monkeypatch.setattr(snapshot_renames, "RECREATION_TIME", snapshot_renames.RECREATION_TIME * 0)
    on_lake.create("people", "SELECT 1 AS other")
    admin.sync()

    assert_documented(admin, NEW)
    assert description(admin, OLD) is None


def test_a_rename_and_its_reversal_keep_the_edits_made_between_them(on_lake):
    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    move_folder(on_lake, "made/people", "made/persons")
    admin.sync()
    describe(admin, NEW, "Newer")
    admin.mutate("removeTags", NEW, tags=["core"])

    move_folder(on_lake, "made/persons", "made/people")
    admin.sync()

    assert (description(admin, OLD), admin.tags(OLD)) == ("Newer", [])
    assert admin.tags(f"{OLD}.mail") == ["PII"]


def test_a_move_onto_a_table_with_metadata_loses_neither_sides(on_lake):
    for name in ("people", "persons"):
        on_lake.create(name, PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    describe(admin, NEW, "The new ones")
    admin.mutate("addTags", NEW, tags=["fresh"])
    review(admin, f"{NEW}.mail", False)
    for table, column in ((OLD, "mail"), (NEW, "id")):
        save(admin, table, rules(filled={"notNull": {"column": column}}))
    assert move(admin, OLD, NEW) == "CONFLICT"

    shutil.rmtree(on_lake.lake / "made/people")
    admin.sync()
    assert move(admin, OLD, NEW) is None

    assert description(admin, NEW) == "The new ones\n\nEveryone"
    assert (admin.tags(NEW), admin.tags(f"{NEW}.mail")) == (["core", "fresh"], ["PII"])
    assert preview(admin, NEW)["rows"] == [["1", "***", "eu"]]
    assert rules_seen(admin, NEW) == {"filled": "id", "filled (renamed)": "mail"}
    save(admin, NEW, [], version=1)
    describe(admin, NEW, "One text")
    assert (rules_seen(admin, NEW), description(admin, NEW)) == ({}, "One text")


def test_a_rename_shows_nobody_the_name_that_was_hidden_from_them(gateway, lake):
    admin, analyst = gateway.admin, gateway.analyst
    create_table(lake, "raw/secret_plan", id="long")
    admin.sync()
    describe(admin, "lake.raw.secret_plan", "A plan")
    admin.post(event("raw.secret_plan#0123456789ab", ["curated.orders"], ["raw.secret_plan"]))

    (lake / "raw/secret_plan").rename(lake / "curated/plan")
    admin.sync()

    assert description(analyst, "lake.curated.plan") == "A plan"
    for ref in ({"urn": urn("raw.secret_plan")}, {"name": "lake.raw.secret_plan"}):
        assert (analyst.get(ref), admin.get(ref)) == (None, {"urn": urn("curated.plan")})
    seen = analyst.reply("""{ changes { nodes { urn before after } } leftBehind { nodes { urn } }
        search(text: "secret") { nodes { entity { urn } } }
        entities { nodes { urn name ... on Dataset { aliases { name } } } } }""")
    assert "errors" not in seen
    assert "curated.plan#0123456789ab" in str(seen)
    assert "secret" not in str(seen)


def test_nobody_brings_a_hidden_tables_metadata_into_view(start, lake):
    gateway = start()
    admin, thief = gateway.admin, gateway.user("analyst", "steward", "ingester", groups=())
    create_table(lake, "raw/wages", who="string", pay="long")
    create_table(lake, "curated/mine", id="long", ssn="string")
    admin.sync()
    describe(admin, "lake.raw.wages", "Secret")
    describe(admin, "lake.curated.customers.ssn", "Secret too")
    for gone in ("raw/wages", "curated/customers"):
        shutil.rmtree(lake / gone)
    admin.sync(acceptRemovals=True)

    thief.post(rename("raw.wages", "curated.mine", 1))
    assert move(thief, "lake.raw.wages", "lake.curated.mine") == "NOT_FOUND"
    assert move(thief, "lake.raw.never", "lake.curated.mine") == "NOT_FOUND"
    assert move(thief, "lake.curated.customers", "lake.curated.mine") == "FORBIDDEN"

    assert description(thief, "lake.curated.mine") is None
    assert list(left_behind(thief)) == ["lake.curated.customers"]
    assert list(left_behind(admin)) == ["lake.curated.customers", "lake.raw.wages"]


@pytest.mark.parametrize("sync_first", [True, False])
def test_a_reported_rename_is_followed_before_or_after_the_sync(on_lake, sync_first):
    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    admin.sync()
    document(admin, OLD)
    shutil.rmtree(on_lake.lake / "made/people")
    on_lake.create("persons", PEOPLE)

    steps = [admin.sync, lambda: admin.post(rename("made.people", "made.persons", 1))]
    for step in steps if sync_first else reversed(steps):
        step()

    assert_documented(admin, NEW)


def test_only_a_sender_who_cannot_read_renames_a_table_that_was_never_seen(gateway):
    admin = gateway.admin
    made = admin.ask(
        'mutation { createKey(input: {name: "etl", roles: ["ingester"], personal: false}) {secret}}'
    )
    admin.sync()
    admin.post(event("j", [], ["raw.build"]), rename("raw.build", "raw.orders", 1))
    assert arrows(admin, "lake.raw.orders") == []

    gateway.client(made["secret"]).post(rename("raw.build", "raw.orders", 2))

    assert arrows(admin, "lake.raw.orders") == ["j > raw.orders"]
    assert gateway.member.get({"name": "lake.raw.build"}) is None


def test_a_rule_follows_the_column_that_it_refers_to_in_another_table(on_lake):
    on_lake.create("people", PEOPLE)
    on_lake.create("visits", "SELECT 1 AS who")
    admin, visits = on_lake.start(), "lake.made.visits"
    known = {"references": {"column": "who", "to": {"name": OLD}, "toColumn": "id"}}
    run_rules(admin, visits, known=known)

    move_folder(on_lake, "made/people", "made/persons")
    on_lake.replace("persons", PEOPLE.replace("AS id", "AS key"))
    admin.sync()
    assert move(admin, f"{NEW}.id", f"{NEW}.key") is None

    assert summary(admin, visits) == {"status": "PASSED", "passed": 1}
    assert run_rules(admin, visits)["status"] == "PASSED"


def test_a_rebuilt_table_needs_its_certification_reviewed_and_breaks_mappings(on_lake):
    def certified():
        return admin.get(OLD, "certification { needsReview }")["certification"]["needsReview"]

    def is_complete():
        graph = admin.get(OLD, f"lineage(direction: DOWNSTREAM, depth: 2) {{ {EDGES} }}", "Table")
        return any(edge["columnsComplete"] for edge in graph["lineage"]["edges"])

    def rebuild(query):
        shutil.rmtree(on_lake.lake / "made/people")
        on_lake.create("people", query)
        admin.sync()

    on_lake.create("people", PEOPLE)
    admin = on_lake.start()
    admin.mutate("setCertification", OLD, certified=True)
    links = [("made.people", "id", "total"), ("made.people", "region", None)]
    admin.post(event("j", ["made.people"], [fed("marts.revenue", *links)]))

    rebuild(PEOPLE)
    assert (certified(), is_complete()) == (False, True)
    rebuild("SELECT 1 AS id, 'a@b.c' AS mail")
    assert (certified(), is_complete()) == (True, False)
    admin.mutate("setCertification", OLD, certified=True)
    assert not certified()
