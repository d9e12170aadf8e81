"""What the demo lacks: an issuer, Ranger, a second catalog of 10,000 tables, and awkward text."""

import sqlite3
from contextlib import closing, contextmanager

from deltalake import QueryBuilder, write_deltalake

from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.gateway import Client
from tests.harness.lakehouse import array, create_table, struct
from tests.services.browser_issuer import BROWSER_CLIENT, BrowserIssuer
from tests.services.issuer import AUDIENCE
from tests.services.ranger import RangerDouble

MANY = 10_000
MARKUP = "<img src=x onerror=alert(1)>"
CELLS = ["=1+1", "@SUM(A1)", " +cmd", "-2+3", "-12.5", MARKUP, 'a "quoted", value', "x" * 2000]
COPY_TABLE = """INSERT INTO sqlite_master
    SELECT type, :name, :name, rootpage, replace(sql, name, :name)
    FROM sqlite_master WHERE rowid = 1"""
CONNECT = """mutation($settings: JSON!) {
  createConnection(input: {name: "big", kind: "sqlite", settings: $settings}) { __typename }
  createEngine(input: {name: "big", connection: "big"}) { __typename }
  setCatalogGrants(input: {catalog: "big", grants: [{groups: ["big"], tables: ["*"]}]}) {
    __typename
  }
}"""


def _write_lake(folder):
    lake = lakehouse.build(folder / "lake")
    values = ", ".join(f"('{cell}')" for cell in CELLS)
    rows = QueryBuilder().execute(f'SELECT column1 AS "=<b>cell" FROM (VALUES {values})')
    write_deltalake(lake / "odd" / "cells", rows.read_all())
    create_table(lake, f"odd/{MARKUP}")
    create_table(lake, "odd/deep", a=struct(b=array(struct(c=struct(d="long")))))
    create_table(lake, "odd/wide", **{f"c{n:02}": "long" for n in range(34)})
    # Each is edited by one test.
    for name in ("drafted", "polled", "contested", "scheduled", "refused", "changing", "labelled"):
        write_deltalake(lake / "odd" / name, QueryBuilder().execute("SELECT 1 AS id").read_all())
    days = QueryBuilder().execute(
        "SELECT * FROM (VALUES (1, 'mon'), (2, 'tue'), (3, NULL)) AS t(id, day)"
    )
    write_deltalake(lake / "odd" / "days", days.read_all(), partition_by=["day"])
    return lake


def _connect_big_database(admin, file):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        # Each CREATE TABLE reads all those before it. These copies share the first's empty page.
        database.executescript("PRAGMA writable_schema = ON; BEGIN; CREATE TABLE t00000 (id)")
        database.executemany(COPY_TABLE, ({"name": f"t{n:05}"} for n in range(1, MANY)))
        database.execute("CREATE VIEW view AS SELECT id FROM t00000")
        database.commit()
    reply = admin.reply(CONNECT, settings={"path": str(file)})
    assert "errors" not in reply, reply


@contextmanager
def running_estate(folder):
    (folder / "databases").mkdir()
    issuer = BrowserIssuer()
    with RangerDouble() as ranger:
        write_config(
            folder,
            engines={"lake": lakehouse.settings(_write_lake(folder))},
            reach={"folders": [folder / "databases"]},
            ranger={"lake": ranger.settings},
            policy={"access_request_url": "https://wiki.example.com/access"},
            auth={
                "issuer": issuer.url,
                "audience": AUDIENCE,
                "client_id": BROWSER_CLIENT,
                "client_origins": [issuer.token_origin],
            },
        )
        try:
            with running(folder, "serve") as server:
                server.folder, server.issuer, server.ranger = folder, issuer, ranger
                server.user = lambda name, *roles, groups=("staff",): Client(
                    server.http, issuer.token(name, roles, groups)
                )
                server.admin = server.user("ada", "platform_admin")
                _connect_big_database(server.admin, folder / "databases" / "big.db")
                issuer.redirect_uri = server.url.rstrip("/") + "/"
                yield server
        finally:
            issuer.stop()
