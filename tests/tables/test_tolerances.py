"""A rule with a tolerance passes with a few failing rows."""

from lakegraph.quality.stored import StoredConfig
from tests.catalog.test_quality_config import save, save_reply
from tests.harness.gateway import only_error
from tests.tables.asking import outcomes, run_rules, runs, summary

# 10,000 rows: 57 have no email, and 57 repeat another's code.
ROWS = """SELECT n AS id, CASE WHEN n >= 57 THEN 'a' END AS email, n % 9943 AS code FROM (
    SELECT a * 100 + b AS n FROM (VALUES {0}) AS x (a) CROSS JOIN (VALUES {0}) AS y (b)) AS s"""
HAS_EMAIL = {"notNull": {"column": "email"}}


def tolerant(name, check, **tolerance):
    return {"name": name, "check": check, "tolerance": tolerance}


def test_a_rule_passes_up_to_its_tolerance_and_fails_one_row_past_it(site):
    table = site.create("t", ROWS.replace("{0}", ", ".join(f"({n})" for n in range(100))))
    admin = site.start()
    known = {"references": {"column": "id", "to": table, "toColumn": "code"}}
    rules = [
        tolerant("57 rows", HAS_EMAIL, rows=57),
        tolerant("56 rows", HAS_EMAIL, rows=56),
        tolerant("0.57%", HAS_EMAIL, percent=0.57),
        tolerant("0.569%", HAS_EMAIL, percent=0.569),
        tolerant("unique", {"unique": {"columns": ["code"]}}, percent=1),
        tolerant("known", known, rows=60),
    ]
    save(admin, table, rules)

    run = run_rules(admin, table)

    assert outcomes(run) == {
        **dict.fromkeys(["57 rows", "0.57%", "unique", "known"], ("PASSED", 57)),
        **dict.fromkeys(["56 rows", "0.569%"], ("FAILED", 57)),
    }
    assert (
        run["results"][0]["message"] == "57 of 10,000 rows failed, which is within the tolerance."
    )


def test_a_tolerance_is_part_of_its_rule_and_its_counts_are_for_editors(on_lake):
    table = on_lake.create("t", "SELECT CAST(NULL AS varchar) AS email")
    admin = on_lake.start()
    save(admin, table, [tolerant("email", HAS_EMAIL, rows=1)])
    run_rules(admin, table)

    (result,) = runs(on_lake.gateway.member, table)[0]["results"]
    assert (result["status"], result["failedRowCount"], result["message"]) == ("PASSED", None, None)
    config = admin.table(table, "qualityConfig { rules { tolerance { rows percent } } }")
    assert config["qualityConfig"]["rules"] == [{"tolerance": {"rows": 1, "percent": None}}]
    save(admin, table, [tolerant("email", HAS_EMAIL, rows=0)], version=1)
    assert summary(admin, table) == {"status": None, "notRun": 1}


def test_a_tolerance_that_means_nothing_is_refused(on_lake):
    table = on_lake.create("t", "SELECT 'a' AS email")
    admin = on_lake.start()

    def refused_at(check, **tolerance):
        reply = save_reply(admin, table, [tolerant("r", check, **tolerance)])
        return only_error(reply)["inputPath"][3:]

    assert refused_at(HAS_EMAIL, rows=-1) == ["tolerance", "rows"]
    assert refused_at(HAS_EMAIL, percent=100) == ["tolerance", "percent"]
    assert refused_at({"rowCount": {"minRows": 1}}, rows=1) == ["tolerance"]
    both = save_reply(admin, table, [tolerant("r", HAS_EMAIL, rows=1, percent=1)])
    assert only_error(both)["code"] == "BAD_INPUT"


def test_a_rule_from_before_tolerances_keeps_the_key_of_its_results():
    rule = {"check": "notNull", "name": "id", "severity": "ERROR", "column": "id"}

    (read,) = StoredConfig.from_json({"rules": [rule | {"author": ["ada", [], []]}]}).rules

    assert read.key == "c95ef1d1275cf01f7a54693b"
