"""Primary and foreign keys, as real databases declare them."""

import sqlite3
from contextlib import closing

import pytest

from tests.connections.asking import call, connected
from tests.connections.cases import on_server
from tests.connections.managing import serve_directly
from tests.harness.keys import keys_of
from tests.harness.stores import only_on

# The keys' orders differ from their tables', and one key leaves its target's columns unsaid.
SCRIPT = """
    CREATE TABLE {s}.shops (id integer PRIMARY KEY, code integer UNIQUE);
    CREATE TABLE {s}.sales (nr integer, shop integer, PRIMARY KEY (shop, nr),
        FOREIGN KEY (shop) REFERENCES {r}shops {own_key});
    CREATE TABLE {s}.items (sale integer, shop integer, code integer,
        FOREIGN KEY (shop, sale) REFERENCES {r}sales (SHOP, nr),
        FOREIGN KEY (code) REFERENCES {r}shops (code))
"""
DROP = "DROP TABLE {s}.items; DROP TABLE {s}.sales; DROP TABLE {s}.shops"


def expected(schema):
    return {
        "shops": ((("id",),), ()),
        "sales": ((("shop",), ("nr",)), ((("shop",), (schema, "shops"), ("id",)),)),
        "items": (
            (),
            (
                (("code",), (schema, "shops"), ("code",)),
                (("shop", "sale"), (schema, "sales"), ("shop", "nr")),
            ),
        ),
    }


def described(kind, settings, schema, names=None):
    with connected(kind, settings) as client:
        return {table.name: table.keys for table in client.describe(call(), schema, names)}


@pytest.mark.parametrize("kind", [on_server("mysql"), on_server("mariadb"), "flightsql"])
def test_a_database_describes_its_keys_in_their_own_order(sites, kind):
    site, schema = sites(kind), "shop" if kind == "flightsql" else "own"
    site.run(SCRIPT.format(s=schema, r=f"{schema}.", own_key="(id)"))
    try:
        assert described(kind, site.settings, schema, list(expected(schema))) == expected(schema)
    finally:
        site.run(DROP.format(s=schema))


@pytest.mark.parametrize("kind", [on_server("mysql"), on_server("mariadb")])
def test_a_mysql_login_with_few_privileges_gets_whole_keys_or_none(sites, kind):
    site = sites(kind)
    site.run(SCRIPT.format(s="own", r="own.", own_key="(id)"))
    site.run("""CREATE USER reader IDENTIFIED BY 'x', narrow IDENTIFIED BY 'x';
        GRANT SELECT ON own.* TO reader; GRANT SELECT ON own.shops TO narrow;
        GRANT SELECT (shop) ON own.sales TO narrow; GRANT SELECT (shop) ON own.items TO narrow""")
    try:
        reader, narrow = (
            described(kind, site.settings | {"user": user, "password": "x"}, "own", expected(""))
            for user in ("reader", "narrow")
        )
    finally:
        site.run(DROP.format(s="own") + "; DROP USER reader, narrow")

    assert reader == expected("own")
    for table, (primary, foreign) in narrow.items():
        assert primary in ((), reader[table].primary), table
        assert set(foreign) <= set(reader[table].foreign), table


@pytest.mark.parametrize("kind", [on_server("iceberg", "seaweed")])
def test_icebergs_identifier_fields_are_its_primary_key(sites, kind):
    assert described(kind, sites(kind).settings, "shop") == {"orders": ((("id",),), ())}


@pytest.mark.services
@pytest.mark.xdist_group("postgresql")
def test_postgresql_and_a_dialect_built_on_it_describe_keys(shop, sites):
    shop.run("CREATE SCHEMA k;" + SCRIPT.format(s="k", r="k.", own_key=""))
    login = {key: shop.settings[key] for key in ("database", "user", "password")}
    assert described("postgresql", shop.settings, "k") == expected("k")
    assert described("sqlalchemy", sites("sqlalchemy").settings | login, "k") == expected("k")


@pytest.mark.services
@pytest.mark.xdist_group("postgresql")
@only_on("sqlite")
def test_a_key_follows_its_database_and_never_names_what_is_hidden(gateway, shop):
    shop.run("""
        CREATE TABLE hr.people (id int PRIMARY KEY, boss int REFERENCES hr.people)
            PARTITION BY HASH (id);
        CREATE TABLE hr.people_0 PARTITION OF hr.people FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE sales."Cards" (id int PRIMARY KEY);
        CREATE TABLE sales.cards (id int PRIMARY KEY);
        CREATE TABLE sales.calls (id int, secret int, by int REFERENCES hr.people,
            card int REFERENCES sales."Cards", PRIMARY KEY (id, secret));
        CREATE ROLE key_reader; GRANT USAGE ON SCHEMA sales TO key_reader;
        GRANT SELECT (id, by, card) ON sales.calls TO key_reader;
        GRANT SELECT ON sales.cards TO key_reader;
    """)
    serve_directly(
        gateway.admin, "pg", "postgresql", shop.settings | {"identity": "impersonate"}, None
    )
    owner, reader = gateway.user("postgres"), gateway.user("key_reader")

    assert keys_of(owner, "pg.sales.calls") == (
        "id, secret",
        ["by > hr.people (id)", "card > sales.Cards (id)"],
    )
    assert keys_of(owner, "pg.hr.people") == ("id", ["boss > hr.people (id)"])
    assert keys_of(reader, "pg.sales.calls") == keys_of(owner, "pg.sales.large") == (None, [])

    shop.run("ALTER TABLE sales.calls DROP CONSTRAINT calls_pkey, DROP CONSTRAINT calls_by_fkey")
    gateway.admin.sync()
    assert keys_of(owner, "pg.sales.calls") == (None, ["card > sales.Cards (id)"])


def test_sqlite_describes_keys_however_they_are_spelt_and_skips_broken_ones(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.executescript(
            SCRIPT.format(s="main", r="", own_key="").replace("S shops", "S SHOPS")
        )
        database.executescript("""CREATE VIEW broken AS SELECT * FROM nothing_there;
            CREATE TABLE loose (a REFERENCES gone, b REFERENCES broken (x))""")

    found = described("sqlite", {"path": path}, "main")

    assert found == expected("main") | {"broken": ((), ()), "loose": ((), ())}
