from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.harness.gateway import only_error, ref
from tests.harness.lakehouse import create_table

ORDERS, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"
CONFIG = """qualityConfig { enabled schedule version rules {
  __typename name severity
  ... on NotNullRule { column }
  ... on UniqueRule { columns }
  ... on RangeRule { column min max }
  ... on PatternRule { column regex }
  ... on AcceptedValuesRule { column values }
  ... on FreshnessRule { column maxAgeSeconds }
  ... on RowCountRule { minRows maxRows }
  ... on ReferencesRule { column to { name } toColumn }
} }"""


def not_null(name, column):
    return {"name": name, "check": {"notNull": {"column": column}}}


def save_reply(client, table, rules, version=0, **given):
    return client.mutation_reply(
        "saveQualityConfig", table, enabled=True, rules=rules, expectedVersion=version, **given
    )


def save(client, table, rules, version=0, **given):
    assert "errors" not in (reply := save_reply(client, table, rules, version, **given)), reply


def config(client, table):
    return client.table(table, CONFIG)["qualityConfig"]


def rules_seen(client, table):
    return {rule["name"]: rule.get("column") for rule in config(client, table)["rules"]}


def test_a_table_starts_with_an_empty_config_at_version_0(gateway):
    assert config(gateway.member, ORDERS) == {
        "enabled": False,
        "schedule": None,
        "version": 0,
        "rules": [],
    }


def test_all_eight_checks_read_back_with_their_own_types(start):
    checks = {
        "notNull": {"column": "id"},
        "unique": {"columns": ["id", "day"]},
        "range": {"column": "amount", "min": "-0.50", "max": None},
        "pattern": {"column": "status", "regex": r"^\p{L}+'$"},
        "acceptedValues": {"column": "status", "values": ["paid", "it's; --"]},
        "freshness": {"column": "placed_at", "maxAgeSeconds": 3600},
        "rowCount": {"minRows": 0, "maxRows": 2**62},
        "references": {"column": "customer_id", "to": ref(CUSTOMERS), "toColumn": "id"},
    }
    rules = [
        {"name": kind, "severity": "WARNING", "check": {kind: given}}
        for kind, given in checks.items()
    ]
    save(start().admin, ORDERS, rules, schedule="0 6 * * MON")
    checks["references"]["to"] = {"name": "customers"}

    assert config(start().member, ORDERS) == {
        "enabled": True,
        "schedule": "0 6 * * MON",
        "version": 1,
        "rules": [
            {
                "__typename": f"{kind[0].upper()}{kind[1:]}Rule",
                "name": kind,
                "severity": "WARNING",
                **given,
            }
            for kind, given in checks.items()
        ],
    }


def test_columns_are_stored_as_the_table_spells_them(gateway):
    save(gateway.admin, CUSTOMERS, [not_null("a", "EMAIL"), not_null("b", "Address.post code")])

    assert rules_seen(gateway.member, CUSTOMERS) == {"a": "Email", "b": 'address."post code"'}


BAD_CHECKS = [
    ("notNull", {"column": "nope"}, ["column"], "no column 'nope'"),
    ("notNull", {"column": "id; DROP TABLE x"}, ["column"], "no column"),
    ("notNull", {"column": "lines.sku"}, ["column"], "inside an array"),
    ("unique", {"columns": []}, ["columns"], "at least one"),
    ("unique", {"columns": ["id", "ID"]}, ["columns"], "only once"),
    ("range", {"column": "amount"}, [], "or both"),
    ("range", {"column": "amount", "min": "1,5"}, ["min"], "'1,5' is not a value"),
    ("range", {"column": "amount", "max": "1e10"}, ["max"], "not a value"),
    ("acceptedValues", {"column": "amount", "values": ["0.001"]}, ["values", 0], "not a value"),
    ("range", {"column": "amount", "max": "NaN"}, ["max"], "not a value"),
    ("range", {"column": "id", "min": "10", "max": "9"}, ["min"], "nothing could pass"),
    ("range", {"column": "id", "max": str(2**63)}, ["max"], "not a value"),
    ("range", {"column": "day", "min": "01/02/2024"}, ["min"], "not a value"),
    ("range", {"column": "lines", "min": "1"}, ["column"], "needs a number"),
    ("pattern", {"column": "id", "regex": "x"}, ["column"], "needs text"),
    ("pattern", {"column": "status", "regex": "(a"}, ["regex"], "unclosed group"),
    ("acceptedValues", {"column": "id", "values": ["1", "1.5"]}, ["values", 1], "'1.5'"),
    ("acceptedValues", {"column": "status", "values": []}, ["values"], "Give 1 to"),
    ("freshness", {"column": "status", "maxAgeSeconds": 1}, ["column"], "needs a date"),
    ("freshness", {"column": "day", "maxAgeSeconds": 0}, ["maxAgeSeconds"], "at least 1"),
    ("rowCount", {"minRows": -1}, ["minRows"], "below 0"),
    ("rowCount", {"minRows": 2, "maxRows": 1}, ["minRows"], "nothing could pass"),
    (
        "references",
        {"column": "id", "to": ref("lake.no.such"), "toColumn": "id"},
        ["to"],
        "Nothing that you can see",
    ),
    (
        "references",
        {"column": "id", "to": ref(CUSTOMERS), "toColumn": "ssn"},
        ["toColumn"],
        "is string",
    ),
]


def test_a_bad_rule_is_named_and_nothing_is_saved(gateway):
    save(gateway.admin, ORDERS, [not_null("kept", "id")])

    for kind, given, place, cause in BAD_CHECKS:
        rules = [not_null("good", "id"), {"name": "bad", "check": {kind: given}}]
        error = only_error(save_reply(gateway.admin, ORDERS, rules, version=1))
        assert (error["code"], error["inputPath"]) == (
            "BAD_INPUT",
            ["input", "rules", 1, "check", kind, *place],
        )
        assert cause in error["message"]
    twice = only_error(save_reply(gateway.admin, ORDERS, [not_null("a", "id")] * 2, version=1))
    assert twice["inputPath"] == ["input", "rules", 1, "name"]
    assert rules_seen(gateway.admin, ORDERS) == {"kept": "id"}


@pytest.mark.parametrize("schedule", ["daily", "* * * * * *", "61 * * * *", "0 0 30 2 *", ""])
def test_a_bad_schedule_is_named(gateway, schedule):
    error = only_error(save_reply(gateway.admin, ORDERS, [], schedule=schedule))

    assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["input", "schedule"])


def test_of_two_people_saving_at_once_exactly_one_wins(start):
    people = {name: start().user(name, "steward") for name in ("ann", "bob")}
    together = Barrier(2)

    def attempt(name, version):
        together.wait()
        reply = save_reply(people[name], ORDERS, [not_null(name, "id")], version)
        return only_error(reply)["code"] if "errors" in reply else name

    for version in range(10):
        with ThreadPoolExecutor(2) as pool:
            conflict, winner = sorted(pool.map(attempt, people, [version] * 2))
        stored = config(people["ann"], ORDERS)
        assert conflict == "CONFLICT"
        assert (stored["version"], [rule["name"] for rule in stored["rules"]]) == (
            version + 1,
            [winner],
        )


def test_rules_on_what_is_hidden_are_not_shown_and_survive_a_save(gateway):
    to_raw = {"references": {"column": "id", "to": ref("lake.raw.orders"), "toColumn": "id"}}
    save(
        gateway.admin,
        CUSTOMERS,
        [not_null("a", "ssn"), not_null("b", "id"), {"name": "c", "check": to_raw}],
    )
    analyst = gateway.user("analyst", "steward", groups=())
    assert rules_seen(analyst, CUSTOMERS) == {"b": "id"}

    save(analyst, CUSTOMERS, [not_null("a", "email")], version=1)

    assert rules_seen(analyst, CUSTOMERS) == {"a": "Email"}
    assert rules_seen(gateway.admin, CUSTOMERS) == {"a": "Email", "a (2)": "ssn", "c": "id"}


def test_a_hidden_column_is_refused_like_a_missing_one(gateway):
    analyst = gateway.user("analyst", "steward", groups=())
    hidden, missing = (
        only_error(save_reply(analyst, CUSTOMERS, [not_null("r", c)])) for c in ("ssn", "xyz")
    )

    assert hidden["message"] == missing["message"].replace("xyz", "ssn")


def test_a_rule_on_a_dropped_column_shows_only_to_those_who_saw_the_column(gateway, lake):
    author = gateway.user("sam", "steward")
    save(author, CUSTOMERS, [not_null("r", "ssn")])
    create_table(lake, "curated/customers", id="long")
    gateway.admin.sync()

    assert rules_seen(author, CUSTOMERS) == rules_seen(gateway.member, CUSTOMERS) == {"r": "ssn"}
    assert rules_seen(gateway.user("analyst", "platform_admin", groups=()), CUSTOMERS) == {}
