"""Leaks in a PostgreSQL whose own privileges decide."""

import pytest

from tests.connections.shop import Shop
from tests.harness.leaks import by_pair, gaps, leak_report

pytestmark = pytest.mark.services

SCRIPT = """
    CREATE SCHEMA s;
    CREATE TABLE s.people (id integer, card text, pin text);
    CREATE VIEW s.plain AS SELECT id, card AS number, md5(pin) AS digest FROM s.people;
    CREATE VIEW s.invoked WITH (security_invoker) AS SELECT card FROM s.people;
    CREATE VIEW s.personal AS
        SELECT CASE WHEN pg_has_role('postgres', 'MEMBER') THEN card END AS card FROM s.people;
    CREATE VIEW s.written AS SELECT card FROM s.people;
    CREATE ROLE leak_gateway LOGIN;
    CREATE ROLE leak_steward ROLE leak_gateway;
    CREATE ROLE leak_reader ROLE leak_gateway;
    CREATE ROLE leak_outsider;
    GRANT USAGE ON SCHEMA s TO PUBLIC;
    GRANT SELECT ON ALL TABLES IN SCHEMA s TO leak_steward, leak_outsider;
    GRANT SELECT (id), UPDATE (pin) ON s.people TO leak_reader;
    GRANT SELECT ON s.plain, s.invoked, s.personal TO leak_reader;
    GRANT INSERT ON s.written TO leak_reader;
"""


def test_the_database_confirms_each_read_or_the_report_says_that_it_could_not_ask(
    launch, postgresql
):
    login = {"kind": "postgresql", "user": "leak_gateway", "identity": "impersonate"}
    gateway = launch(engines={"db": Shop(postgresql, SCRIPT).settings | login})
    gateway.admin.sync()
    steward = gateway.user("leak_steward", "steward")

    report = leak_report(steward, "leak_reader")

    assert list(by_pair(report, "flow", "db.s.").items()) == [
        ("people.card > plain.number", "COPIED"),
        ("people.card > personal.card", "COPIED"),
        ("people.pin > plain.digest", "HASHED"),
    ]
    assert [bool(leak["doubt"]) for leak in report["nodes"]] == [False, True, False]
    assert report["isComplete"]
    assert gaps(leak_report(steward, "leak_outsider")) == {"CANNOT_ASK": ["db"]}
    assert gaps(leak_report(steward, "leak_raeder")) == {"NO_ACCESS": []}
