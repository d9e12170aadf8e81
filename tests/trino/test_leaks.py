"""Leaks through a second catalog, and what a report says when Trino will not tell."""

from tests.harness.columns import fed
from tests.harness.events import event
from tests.harness.gateway import ref
from tests.harness.leaks import by_pair, gaps, leak_report
from tests.services.relay import Relay
from tests.services.warehouse import ONLY_DELTA

IMPERSONATING = {"identity": "impersonate", "exclude_catalogs": ["memory", "redirecting"]}
LIMITS = {"engine_seconds": 120}
VIEWS_COLUMNS = """SELECT column_name FROM delta.information_schema.columns
    WHERE table_schema = 'curated' AND table_name = 'big_orders'"""


def test_a_view_that_one_catalog_denies_leaks_through_another(start, table_rule):
    rule = {"user": "some", "catalog": "delta", "table": "big_orders", "privileges": []}
    table_rule(rule, VIEWS_COLUMNS)
    declared = start(IMPERSONATING, limits=LIMITS).user("everything", "platform_admin")
    declared.sync()

    report = leak_report(declared, "some")

    assert by_pair(report, "isSecondCatalog", "") == {
        "delta.curated.big_orders.id > iceberg.curated.big_orders.id": True,
        "delta.finance.salaries.id > delta.curated.payroll.id": False,
    }
    assert ([leak["doubt"] for leak in report["nodes"]], report["gaps"]) == ([None, None], [])

    undeclared = start(IMPERSONATING | {"metastores": []}, limits=LIMITS)
    (admin := undeclared.user("everything", "platform_admin")).sync()
    report = leak_report(admin, "some", within=ref("delta.curated.big_orders"))
    ((pair, doubt),) = by_pair(report, "doubt", "").items()
    assert pair == "delta.curated.big_orders.id > iceberg.curated.big_orders.id"
    assert "may be one table" in doubt


def test_a_user_whom_trino_cannot_be_asked_as_is_never_given_an_all_clear(start):
    forwarding = start(ONLY_DELTA, limits=LIMITS).user("everything", "platform_admin")
    forwarding.sync()
    impersonating = start(ONLY_DELTA | {"identity": "impersonate"}).user("everything", "steward")

    for client, user in ((forwarding, "some"), (impersonating, "stranger")):
        report = leak_report(client, user)
        assert (gaps(report), report["isComplete"]) == ({"CANNOT_ASK": ["delta"]}, False)
    assert leak_report(forwarding, "everything")["isComplete"]
    assert gaps(leak_report(impersonating, "nothing")) == {"NO_ACCESS": []}


def test_tables_are_checked_together_and_a_mask_that_cannot_be_read_is_not_taken_for_none(
    start, trino, _at_the_end
):
    _at_the_end.callback((relay := Relay(trino)).stop)
    engine = IMPERSONATING | {"url": relay.url}
    admin = start(engine, limits=LIMITS).user("everything", "platform_admin")
    admin.sync()
    copy = fed("curated.orders", ("curated.customers", "ssn", "amount"))
    admin.post(event("copy", ["curated.customers"], [copy]))
    leak = "delta.curated.customers.ssn > delta.curated.orders.amount"
    relay.statements.clear()

    assert by_pair(leak_report(admin, "some"), "doubt", "")[leak] is None
    checks = [sql for sql in relay.statements if "WHERE false" in sql]
    assert ['"orders"' in sql for sql in checks if '"customers"' in sql] == [True]

    relay.hides_details = True
    report = leak_report(admin, "some")
    assert "whether a mask applies" in by_pair(report, "doubt", "")[leak]
    assert "delta.curated.customers" in gaps(report)["MASKS_UNKNOWN"]
