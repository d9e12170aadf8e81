"""A column that the engine lists and does not let the caller read, as Ranger does.

Trino's file-based rules do the same for someone who may also insert.
"""

import re

import pytest

from tests.access.edits import can
from tests.governance.test_access_requests import ask, decide
from tests.governance.test_grants import access
from tests.harness.command import invoke, write_config
from tests.services.process import eventually
from tests.services.ranger import RangerDouble
from tests.services.warehouse import ONLY_DELTA, RULES, SERVICE_USER, engine_settings
from tests.tables.asking import history, preview_error

SHOWN = "rows columns { path } deniedColumns { path }"
FACTS = "createdAt lastChangedAt"


@pytest.fixture
def ranger():
    with RangerDouble() as double:
        double.add_user("some", "nia", "bo")
        yield double


def test_the_readable_columns_are_previewed_and_granted_and_the_others_named(
    on_trino, table_rule, ranger
):
    table = on_trino.create("t", "SELECT 1 AS id, 'x' AS ssn, 'Ann' AS name, 9 AS pay", ["pay"])
    closed = on_trino.create("closed", "SELECT 1 AS id")
    denied = [{"name": name, "allow": False} for name in ("ssn", "pay", "id")]
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT", "INSERT"]}
    table_rule(rule | {"columns": denied}, "SHOW SCHEMAS FROM delta")
    on_trino.start(ranger={"warehouse": ranger.settings | {"tags": "off"}})
    some = on_trino.user("some", "platform_admin")

    def shown(arguments):
        found = some.table(table, f"preview({arguments}) {{ {SHOWN} }}")["preview"]
        named = ([each["path"] for each in found[key]] for key in ("columns", "deniedColumns"))
        return found["rows"], *named

    def granted(user):
        columns = ("id", "ssn", "name", "pay")
        return [c for c in columns if ranger.allows(user, [], "select", *table["path"], c)]

    assert some.columns(table) == ["id", "ssn", "name", "pay"]
    assert can(some, table, "PREVIEW") is None
    assert shown("limit: 1") == ([["Ann"]], ["name"], ["id", "ssn", "pay"])
    assert shown('columns: ["ssn", "name"]') == ([["Ann"]], ["name"], ["ssn"])
    guess = [{"column": "pay", "values": ["9"]}]
    assert preview_error(some, table, partitions=guess)["code"] == "FORBIDDEN"
    assert preview_error(some, closed)["code"] == can(some, closed, "PREVIEW") == "FORBIDDEN"

    nia = on_trino.user("nia")
    assert decide(some, ask(nia, closed)) == "FORBIDDEN"
    assert decide(some, ask(nia, table))["state"] == "GRANTED"
    assert access(some, "grantAccess", table, "bo") is True
    assert granted("nia") == granted("bo") == ["name"]


def test_on_trino_a_grant_and_a_revoke_cover_the_tables_history(on_trino, trino, ranger):
    table, schema = on_trino.create("t", "SELECT 1 AS id"), on_trino.schema
    admin = on_trino.start(ranger={"warehouse": ranger.settings | {"tags": "off"}})
    some = on_trino.user("some")

    def enforce():
        """Gives Trino what Ranger allows, as Ranger's plugin would."""
        names = ("t", "t$history", "t$snapshots")
        allowed = [n for n in names if ranger.allows("some", [], "select", "delta", schema, n, "*")]
        rule = {"user": "some", "schema": schema, "privileges": ["SELECT"]}
        rules = [rule | {"table": re.escape(name)} for name in allowed]
        trino.set_rules(RULES | {"tables": [*rules, *RULES["tables"]]})
        eventually(
            lambda: ([schema] in trino.run("SHOW SCHEMAS FROM delta", "some")) == bool(rules)
        )
        return allowed

    try:
        assert access(admin, "grantAccess", table, "some") is True
        enforce()
        assert [each["version"] for each in history(some, table)["nodes"]] == ["0"]
        assert None not in some.table(table, FACTS).values()
        assert can(some, table, "HISTORY") is None
    finally:
        access(admin, "revokeAccess", table, "some")
        assert enforce() == []
    assert some.table(table) is None


def test_a_service_user_who_may_not_show_definitions_still_tells_a_redirect_and_doctor_warns(
    on_trino, trino, tmp_path
):
    table, schema = on_trino.create("t", "SELECT 1 AS id"), on_trino.schema
    rules = [{"user": SERVICE_USER, "privileges": ["SELECT"]}, *RULES["tables"]]

    def may_show():
        with trino.connected(SERVICE_USER) as connection:
            try:
                return bool(connection.cursor().execute(f"SHOW CREATE TABLE delta.{schema}.t"))
            except Exception as error:
                assert "PERMISSION_DENIED" in str(error)
                return False

    trino.set_rules(RULES | {"tables": rules})
    try:
        eventually(lambda: not may_show())
        admin = on_trino.start({"exclude_catalogs": ["hive", "iceberg", "memory"]})
        assert admin.table(f"redirecting.{schema}.t", "urn tableFormat") == {
            "urn": admin.table(table)["urn"],
            "tableFormat": "DELTA",
        }
        engine = engine_settings(trino) | ONLY_DELTA | {"identity": "impersonate"}
        status, printed = invoke(
            "doctor", "--config", write_config(tmp_path, engines={"w": engine})
        )
        assert (status, "SHOW CREATE TABLE" in " ".join(printed.split())) == (0, True)
    finally:
        trino.set_rules(RULES)
        eventually(may_show)
