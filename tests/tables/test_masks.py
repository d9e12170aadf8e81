"""Nothing in a preview shows the values of a column that has a governed tag."""

from lakegraph.connectors.direct.engine import DirectEngine
from lakegraph.model.errors import Timeout
from tests.catalog.test_quality_config import save, save_reply
from tests.connections.conftest import shop  # noqa: F401
from tests.connections.managing import serve_directly
from tests.governance.test_suggestions import review
from tests.harness.columns import fed
from tests.harness.events import event
from tests.harness.gateway import only_error, ref
from tests.harness.lakehouse import settings
from tests.harness.stores import only_on
from tests.tables.asking import preview, preview_error, rules


def column(table, *parts):
    return {"path": [*table["path"], *parts]}


def test_a_confirmed_column_is_masked_by_default_however_it_is_named(site):
    nested = "named_struct('p', 2, 'q', 3)"
    if site.kind == "trino":
        nested = "CAST(ROW(2, 3) AS ROW(p int, q int))"
    table = site.create("t", f"SELECT 1 AS id, {nested} AS s, 'a@b.c' AS mail", ["mail"])
    admin = site.start()
    for parts in (["MAIL"], ["s", "p"]):
        review(admin, column(table, *parts), True)

    assert preview(admin, table)["rows"] == [["1", "***", "***"]]
    named = preview(admin, table, columns=['"Mail"', "S.P", "s.q"])
    assert named["rows"] == [["***", "***", "3"]]
    for guess in ({"values": ["a@b.c"]}, {"min": "a"}):
        filters = [{"column": "Mail", **guess}]
        assert (
            preview_error(admin, table, columns=["id"], partitions=filters)["code"] == "FORBIDDEN"
        )


def test_a_copy_of_a_tagged_column_is_masked_until_a_steward_rejects_the_tag(on_lake):
    origin = on_lake.create("people", "SELECT 'a@b.c' AS mail, 'eu' AS region")
    copy = on_lake.create("contacts", "SELECT 'a@b.c' AS reach, 'eu' AS region")
    last = on_lake.create("mailing", "SELECT 'a@b.c' AS recipient, 'eu' AS region")
    reader = {"users": ["analyst"], "tables": ["made.mailing"]}
    admin = on_lake.start({"grants": [settings(on_lake.lake)["grants"][0], reader]})
    links = [("made.people", "mail", "reach"), ("made.people", "region", "region")]
    onward = [("made.contacts", "reach", "recipient"), ("made.contacts", "reach", None)]
    admin.post(
        event("a", ["made.people"], [fed("made.contacts", *links)]),
        event("b", ["made.contacts"], [fed("made.mailing", *onward)]),
    )
    review(admin, column(origin, "mail"), True)

    # Seeing less of where the values come from must not show more of them.
    for client in (admin, on_lake.gateway.analyst):
        assert preview(client, last)["rows"] == [["***", "eu"]]

    review(admin, column(copy, "reach"), False)
    assert preview(admin, last)["rows"] == preview(admin, copy)["rows"] == [["a@b.c", "eu"]]


def test_on_trino_no_view_and_no_other_catalog_gets_round_a_mask(on_trino, trino):
    table, schema = on_trino.create("t", "SELECT 1 AS id, 'a@b.c' AS mail"), on_trino.schema
    trino.run(
        f"""CREATE VIEW delta.{schema}.v AS
            SELECT id, upper(mail) AS shout, 'Ann' AS who FROM delta.{schema}.t"""
    )
    # No metastore is declared, so nothing tells that the two catalogs list one view.
    admin = on_trino.start({"exclude_catalogs": ["hive", "iceberg", "memory"]})
    review(admin, column(table, "mail"), True)
    review(admin, f"delta.{schema}.v.who", True)

    assert preview(admin, f"redirecting.{schema}.t")["rows"] == [["1", "***"]]
    for catalog in ("delta", "redirecting"):
        assert preview(admin, ref(f"{catalog}.{schema}.v"))["rows"] == [["1", "***", "***"]]


def test_on_trino_a_view_that_is_replaced_or_not_fully_traced_is_masked(on_trino, trino):
    schema, other = f"delta.{on_trino.schema}", f"delta.{on_trino.schema}_other"
    table = on_trino.create("people", "SELECT 1 AS id, 'a@b.c' AS mail")
    trino.run(f"CREATE SCHEMA {other}")
    trino.run(f"CREATE VIEW {other}.people AS SELECT 'none' AS mail")
    trino.run(
        f"CREATE VIEW {other}.short AS SELECT mail FROM people",
        catalog="delta",
        schema=on_trino.schema,
    )
    views = {
        "function": f"""SELECT * FROM TABLE(
            exclude_columns(input => TABLE({schema}.people), columns => DESCRIPTOR(id)))""",
        "pattern": f"""SELECT e FROM {schema}.people MATCH_RECOGNIZE (
            ORDER BY id MEASURES LAST(mail) AS e PATTERN (a) DEFINE a AS true)""",
        "replaced": "SELECT CAST('x' AS varchar) AS e",
        "outer_one": f"SELECT e FROM {schema}.replaced",
        "harmless": f"SELECT id FROM {schema}.people",
    }
    for name, query in views.items():
        trino.run(f"CREATE VIEW {schema}.{name} AS {query}")
    admin = on_trino.start({"exclude_catalogs": ["hive", "iceberg", "memory", "redirecting"]})
    for name in (*views, "people"):
        admin.table(f"{schema}.{name}", "name")
    admin.table(f"{other}.people", "name")
    review(admin, column(table, "mail"), True)
    assert preview(admin, f"{schema}.outer_one")["rows"] == [["x"]]

    trino.run(f"CREATE SCHEMA {other}_new")
    trino.run(f"CREATE VIEW {other}_new.v AS SELECT mail AS e FROM {schema}.people")
    trino.run(f"CREATE OR REPLACE VIEW {schema}.replaced AS SELECT e FROM {other}_new.v")

    masked = [f"{schema}.{name}" for name in ("outer_one", "replaced", "function", "pattern")]
    shown = {view: preview(admin, view)["rows"] for view in (*masked, f"{other}.short")}
    for each in (other, f"{other}_new"):
        trino.run(f"DROP SCHEMA {each} CASCADE")
    assert shown == {view: [["***"]] for view in shown}
    assert preview(admin, f"{schema}.harmless")["rows"] == [["1"]]


def test_only_a_steward_saves_a_rule_that_tests_masked_values(on_lake):
    table = on_lake.create("people", "SELECT 1 AS id, 'a@b.c' AS mail")
    guesses = on_lake.create("guesses", "SELECT 'a@b.c' AS guess")
    admin, owner = on_lake.start(), on_lake.gateway.member
    admin.mutate("addOwners", "lake.made", owners=[{"kind": "GROUP", "name": "staff"}])
    review(admin, column(table, "mail"), True)
    guess = {"pattern": {"column": "MAIL", "regex": "^a"}}
    lookup = {"references": {"column": "guess", "to": table, "toColumn": "mail"}}

    for where, check in ((table, guess), (guesses, lookup)):
        error = only_error(save_reply(owner, where, rules(guess=check)))
        assert (error["code"], "masked" in error["message"]) == ("FORBIDDEN", True)

    save(admin, table, rules(guess=guess))
    harmless = {
        "filled": {"notNull": {"column": "mail"}},
        "id": {"range": {"column": "id", "min": "0"}},
    }
    assert "errors" not in save_reply(owner, table, rules(guess=guess, **harmless), version=1)


@only_on("postgresql")
def test_on_postgresql_a_view_that_was_just_replaced_is_masked(gateway, shop, monkeypatch):  # noqa: F811
    shop.run("""
        CREATE TABLE sales."People" AS SELECT 1 AS id, 'a@b.c'::text AS mail;
        CREATE VIEW sales."Inner" AS SELECT id, 'x'::text AS e FROM sales."People";
        CREATE VIEW sales.shown AS SELECT * FROM sales."Inner";
    """)
    admin = gateway.admin
    serve_directly(admin, "shop", "postgresql", shop.settings)
    review(admin, "shop.sales.People.mail", True)
    assert preview(admin, "shop.sales.shown")["rows"] == [["1", "x"]]

    shop.run('CREATE OR REPLACE VIEW sales."Inner" AS SELECT id, mail AS e FROM sales."People"')

    async def time_out(*_):
        raise Timeout("The engine took too long.")

    # Its old definition must not stand in for one that could not be read.
    with monkeypatch.context() as slow:
        slow.setattr(DirectEngine, "describe_tables", time_out)
        assert preview_error(admin, "shop.sales.shown")["code"] == "TIMEOUT"
    assert preview(admin, "shop.sales.shown")["rows"] == [["1", "***"]]
