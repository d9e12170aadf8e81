"""What a team gets from `init` and Trino's own listener, with nothing else set up."""

import json
from pathlib import Path

from tests.harness.columns import check
from tests.harness.command import invoke
from tests.harness.events import arrows, jobs, lineage
from tests.harness.gateway import names, only_error
from tests.listener.asking import column_counts, feeds, graph_into, soon, usage
from tests.services.dbt import Dbt

LISTS = """queryCount userCount frequentQueries { sql queryCount }
    joinedWith { queryCount dataset { name } }"""


def test_four_kinds_of_statement_by_three_users_give_lineage_and_usage(listening):
    s = listening.new_schema()
    for table in ("orders", "customers", "salaries"):
        listening.run(f"CREATE TABLE {s}.{table} AS SELECT * FROM {table}")
    for user, sql in [
        (
            "alice",
            "CREATE TABLE spend AS SELECT c.id, c.email AS contact, sum(o.amount) AS total "
            "FROM orders o JOIN customers c ON c.id = o.customer_id "
            "WHERE o.status <> 'literal-one' GROUP BY c.id, c.email",
        ),
        ("bob", "INSERT INTO spend SELECT customer_id, 'literal-two', pay FROM salaries"),
        (
            "carol",
            "MERGE INTO spend t USING customers c ON t.id = c.id AND c.country = 'literal-three' "
            "WHEN MATCHED THEN UPDATE SET contact = c.name",
        ),
        ("alice", "SELECT name FROM customers WHERE email = 'literal-four'"),
        ("bob", "SELECT name FROM customers WHERE email = 'literal-five'"),
        ("carol", "SELECT country FROM customers WHERE id IN (987654, 3) LIMIT 10"),
        ("bob", "SELECT name FROM customers c JOIN salaries s ON s.customer_id = c.id"),
    ]:
        listening.run(sql, user, s)
    alice, dave = listening.user("alice"), listening.user("dave", "platform_admin")

    soon(
        lambda: feeds(alice, f"{s}.spend"),
        {
            *("customers.id > id", "customers.email > contact", "orders.amount > total"),
            *(
                "customers.id ~ *",
                "customers.email ~ *",
                "orders.customer_id ~ *",
                "orders.status ~ *",
            ),
            *("salaries.customer_id > id", "salaries.pay > total"),
            *("customers.name > contact", "customers.country ~ *"),
        },
    )
    soon(
        lambda: column_counts(alice, f"{s}.customers"),
        {"id": 4, "name": 4, "email": 3, "country": 2},
    )
    by_id = "SELECT country FROM customers WHERE id IN (?) LIMIT ?"
    assert usage(alice, f"{s}.customers", LISTS) == {
        "queryCount": 6,
        "userCount": 3,
        "frequentQueries": [
            {"sql": "SELECT name FROM customers WHERE email = ?", "queryCount": 2},
            {"sql": by_id, "queryCount": 1},
            {
                "sql": "SELECT name FROM customers c JOIN salaries s ON s.customer_id = c.id",
                "queryCount": 1,
            },
        ],
        "joinedWith": [
            {"queryCount": 1, "dataset": {"name": name}} for name in ("orders", "salaries")
        ],
    }
    titles = [
        "CREATE TABLE lake.{}.spend AS SELECT",
        "INSERT INTO lake.{}.spend",
        "MERGE INTO lake.{}.spend",
    ]
    assert {title.format(s) for title in titles} <= jobs(alice).keys()

    assert usage(dave, f"{s}.customers", LISTS)["frequentQueries"] == [
        {"sql": by_id, "queryCount": 1}
    ]
    told = [
        usage(dave, f"{s}.customers", LISTS),
        column_counts(dave, f"{s}.customers"),
        graph_into(dave, f"{s}.spend"),
        dave.reply("""{ runs { nodes { errorMessage job { name ... on DataJob { sql } }
            inputs { dataset { name } } outputs { dataset { name } } } } }"""),
        dave.reply('{ search(text: "") { nodes { entity { name } } } }'),
    ]
    assert [word for word in ("salaries", "pay", "email") if word in json.dumps(told)] == []
    stored = b"".join(file.read_bytes() for file in listening.folder.glob("lakegraph.db*"))
    assert b"spend" in stored and b"literal-" not in stored and b"987654," not in stored
    assert "literal-" not in listening.server.process.output()


def test_readers_are_named_to_owners_and_to_nobody_else(listening):
    s = listening.new_schema()
    listening.run(f"CREATE TABLE {s}.t AS SELECT 1 a, 2 b")
    for user, column in (("bob", "a"), ("bob", "b"), ("carol", "a")):
        listening.run(f"SELECT {column} FROM {s}.t", user)
    admin, alice = listening.user("root", "platform_admin", "steward"), listening.user("alice")
    admin.mutate("addOwners", f"lake.{s}", owners=[{"kind": "USER", "name": "alice"}])
    readers = "usage { readers { name queryCount } }"

    soon(
        lambda: alice.table(f"lake.{s}.t", readers)["usage"]["readers"],
        [{"name": "bob", "queryCount": 2}, {"name": "carol", "queryCount": 1}],
    )
    of_b = alice.get(f"lake.{s}.t.b", readers, "Column")["usage"]["readers"]
    assert of_b == [{"name": "bob", "queryCount": 1}]
    for other in (admin, listening.user("bob")):
        assert (
            only_error(other.entity_reply(f"lake.{s}.t", readers, "Table"))["code"] == "FORBIDDEN"
        )


def test_ddl_shows_at_once_with_no_sync(listening):
    s, bob = listening.new_schema(), listening.user("bob")
    listening.run("CREATE TABLE keep (a int)", schema=s)
    listening.run("CREATE TABLE t (a int)", schema=s)
    soon(lambda: bob.get(f"lake.{s}") and bob.tables(f"lake.{s}"), ["keep", "t"])
    assert bob.columns(f"lake.{s}.t") == ["a"]

    listening.run('ALTER TABLE IF EXISTS "T" ADD COLUMN b int', schema=s)
    soon(lambda: bob.columns(f"lake.{s}.t"), ["a", "b"])
    listening.run(f"COMMENT ON COLUMN {s}.t.b IS 'The other'")
    soon(lambda: bob.get(f"lake.{s}.t.b", "description"), {"description": "The other"})
    listening.run(f"ALTER TABLE {s}.t RENAME TO {s}.u")
    soon(lambda: bob.tables(f"lake.{s}"), ["keep", "u"])
    listening.run(f"CREATE VIEW v AS SELECT b FROM lake.{s}.u", schema=s)
    soon(lambda: feeds(bob, f"{s}.v"), {"u.b > b"})
    listening.run("DROP VIEW v", schema=s)
    soon(lambda: bob.tables(f"lake.{s}"), ["keep", "u"])


def test_a_query_through_views_uses_only_the_columns_that_it_needs(listening):
    s, bob = listening.new_schema(), listening.user("bob")
    for sql in (
        "CREATE TABLE t WITH (partitioning = ARRAY['day']) AS SELECT 1 a, 2 b, 3 c, 4 d, 5 day",
        f"CREATE VIEW near AS SELECT a + b AS total, c, d FROM lake.{s}.t WHERE day = 5",
        f"CREATE VIEW far AS SELECT total, c FROM lake.{s}.near",
    ):
        listening.run(sql, schema=s)
    soon(lambda: feeds(bob, f"{s}.far"), {"near.total > total", "near.c > c"})

    listening.run("SELECT total FROM far", "bob", s)
    soon(lambda: column_counts(bob, f"{s}.t"), {"a": 1, "b": 1, "day": 1})
    assert column_counts(bob, f"{s}.near") == column_counts(bob, f"{s}.far") == {"total": 1}
    listening.run("SELECT t.d FROM t JOIN far ON far.c = t.d", "bob", s)
    soon(lambda: column_counts(bob, f"{s}.t"), {"a": 1, "b": 1, "c": 1, "d": 1, "day": 2})


def test_a_dbt_models_queries_join_the_edges_of_its_manifest(listening, tmp_path, monkeypatch):
    s, bob = listening.new_schema(), listening.user("bob")
    dbt = Dbt(tmp_path, Path(__file__).with_name("dbt_project"), listening.trino, "lake", s)
    dbt.invoke("run")
    # Only a second run builds them under temporary names.
    for model in ("recent", "totals"):
        file = dbt.project / f"models/{model}.sql"
        file.write_text(file.read_text().replace("1 = 1", "day > 0"))
    target = dbt.invoke("run")
    recent = {"orders.id > id", "orders.amount > amount", "orders.day > day", "orders.day ~ *"}

    soon(lambda: feeds(bob, f"{s}.recent"), recent)
    soon(lambda: feeds(bob, f"{s}.totals"), {"recent.amount > total", "recent.day ~ *"})
    config = listening.folder / "lakegraph.toml"
    key = invoke("key", "create", "ci", "--role", "ingester", "--config", config)[1]
    monkeypatch.setenv("LAKEGRAPH_TOKEN", key)
    assert invoke("ingest", "dbt", target, "--url", listening.server.url)[0] == 0

    upstream = "direction: UPSTREAM, depth: 2"
    assert arrows(bob, f"lake.{s}.totals", upstream) == [
        f"{s}.recent > {s}.totals",
        f"shop.orders > {s}.recent",
    ]
    edges = lineage(bob, f"lake.{s}.totals", upstream)["edges"]
    assert [edge["sources"] for edge in edges] == [["dbt", "trino listener"]] * 2
    soon(lambda: bob.tables(f"lake.{s}"), ["recent", "totals"])
    admin = listening.user("root", "platform_admin")
    assert "__dbt_" not in str(admin.listed("DATASET", "DATA_JOB"))
    assert (
        names(bob.ask('{ search(text: "dbt_tmp") { nodes { entity { name } } } }'), "entity") == []
    )
    assert not check(bob, f"lake.{s}.recent", "DROP", "amount")["safe"]


def test_doctor_says_that_events_arrive(listening):
    printed = invoke("doctor", "--config", listening.folder / "lakegraph.toml")[1]

    assert "ok      trino: The last query event for the workspace default was at" in printed
