import csv
import re

from playwright.sync_api import expect

from tests.explorer.estate import CELLS, MARKUP
from tests.explorer.pages import button, check_accessibility, heading, intercept, page_of, tab
from tests.services.ranger import item

READS = r"\b(preview|history|qualityRuns|runQualityRules|rowCount|createdAt|permissions)\b"
RULES = """qualityConfig { schedule enabled rules { __typename name severity
    tolerance { rows percent }
    ... on RangeRule { column min max } ... on AcceptedValuesRule { column values }
    ... on UniqueRule { columns } ... on FreshnessRule { maxAgeSeconds }
    ... on RowCountRule { minRows maxRows } ... on PatternRule { regex }
    ... on ReferencesRule { to { urn } toColumn } } }"""


def sending(text):
    return lambda request: text in (request.post_data or "")


def reads(page):
    return [found for query in page.queries for found in re.findall(READS, query)]


def test_an_overview_reads_no_table_and_each_tab_loads_once_when_opened(visit, admin):
    page = visit(admin, page_of(admin, "lake.curated.orders"))
    expect(page.get_by_role("rowheader", name="amount")).to_be_visible()
    page.wait_for_load_state("networkidle")
    assert reads(page) == []

    tab(page, "History").click()
    (commit,) = admin.table("lake.curated.orders", "history(first: 1) { nodes { committedAt } }")[
        "history"
    ]["nodes"]
    in_utc = commit["committedAt"][:19].replace("T", " ") + " UTC"
    expect(page.get_by_role("row").nth(1)).to_contain_text(in_utc)
    check_accessibility(page, "history")
    tab(page, "Overview").click()
    tab(page, "History").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text(in_utc)
    assert reads(page) == ["history"]

    with page.expect_request(sending("query History")):
        button(page, "Refresh").click()
    assert reads(page) == ["history", "history"]

    tab(page, "Overview").click()
    button(page, "Read from the table").click()
    rows = admin.table("lake.curated.orders", "rowCount")["rowCount"]
    expect(page.get_by_text(f"{rows:,} rows")).to_be_visible()


def test_a_slow_tab_counts_the_seconds_and_is_cancelled_by_the_button_or_by_leaving(visit, admin):
    held = []
    page = visit(
        admin,
        page_of(admin, "lake.curated.orders", tab="preview"),
        before=lambda page: intercept(page, "Preview", lambda route: held.append(route)),
    )

    def expect_cancelling(act):
        with (
            page.expect_event("requestfailed"),
            page.expect_request(sending("cancelRequest")) as told,
        ):
            act()
        cancelled = told.value.post_data_json["variables"]["requestId"]
        assert cancelled == held[-1].request.headers["x-request-id"]

    expect(page.get_by_text("Still loading sample data")).to_be_visible()
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"\d+ s"))
    expect_cancelling(button(page, "Cancel").click)
    with page.expect_request(sending("query Preview")):
        button(page, "Load sample data").click()
    expect_cancelling(tab(page, "Overview").click)


def test_each_kind_of_failure_has_its_own_words_and_leaves_no_old_rows(visit, admin):
    page = visit(admin, page_of(admin, "lake.curated.orders", tab="preview"))
    expect(page.get_by_role("row")).to_have_count(11)

    for code, words in (
        ("TIMEOUT", "no result was returned"),
        ("FORBIDDEN", "Not allowed"),
        ("UNSUPPORTED", "Not supported"),
        ("DEPENDENCY_UNAVAILABLE", "A dependency is unavailable"),
    ):
        error = {"message": "Why.", "path": ["entity", "preview"], "extensions": {"code": code}}
        reply = {"data": {"entity": {"__typename": "Table", "preview": None}}, "errors": [error]}
        intercept(page, "Preview", lambda route, reply=reply: route.fulfill(json=reply))
        button(page, "Refresh").click()
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("row")).to_have_count(0)

    assert reads(page) == ["preview"] * 5


def test_a_preview_is_narrowed_to_columns_and_a_partition(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.days", tab="preview"))

    button(page, "Choose columns").click()
    page.get_by_role("checkbox", name="id").check()
    page.get_by_label("Partition").select_option("day")
    page.get_by_label("Equals").fill("tue")
    check_accessibility(page, "preview-scope")
    button(page, "Apply").click()

    expect(page.get_by_role("cell")).to_have_text(["2"])
    assert page.url.endswith("select=id&partition=day&equals=tue")


def test_names_and_markdown_stay_text(visit, estate):
    table = {"path": ["lake", "odd", MARKUP]}
    markdown = (
        f"{MARKUP} <script>alert(1)</script> [script](javascript:alert(1)) "
        "![pixel](https://example.com/p.png) [guide](https://example.com/guide)"
    )
    estate.admin.mutate("setDescription", table, description=markdown)
    estate.admin.mutate("addTags", table, tags=[MARKUP])
    page = visit(estate.admin, page_of(estate.admin, table))

    expect(heading(page)).to_have_text(MARKUP)
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("treeitem", name=MARKUP)).to_be_visible()
    expect(page.locator(".markdown")).to_contain_text(f"{MARKUP} <script>alert(1)</script> script")
    expect(page.locator(".markdown a")).to_have_text(["pixel", "guide"])
    expect(page.locator("main img, main script, nav img")).to_have_count(0)


def test_cells_stay_text_on_the_page_and_in_a_spreadsheet(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.cells", tab="preview"))

    expect(page.get_by_role("cell")).to_have_text([*CELLS[:-1], re.compile("^x+…$")])
    expect(page.get_by_text("1 long value is cut short")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Export CSV").click()

    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        _, *cells, cut = (cell for (cell,) in csv.reader(file))
    assert cells == ["'=1+1", "'@SUM(A1)", "' +cmd", "'-2+3", *CELLS[4:-1]]
    assert cut.endswith("x…")


def test_a_field_at_any_depth_has_a_url_and_is_edited_in_place(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.deep.a.b.c.d"))

    button(page, "Edit the description of d").click()
    page.get_by_role("textbox", name="Description").fill("The deepest.")
    button(page, "Save").click()

    expect(page.get_by_role("row", name="d long")).to_contain_text("The deepest.")
    check_accessibility(page, "column")


def test_the_rule_editor_keeps_every_kind_of_rule(visit, estate):
    admin, table = estate.admin, "lake.curated.orders"
    checks = {
        "notNull": {"column": "id"},
        "unique": {"columns": ["id", "day"]},
        "range": {"column": "amount", "min": "0"},
        "pattern": {"column": "status", "regex": "^\\w*$"},
        "acceptedValues": {"column": "status", "values": ["", "two\nlines"]},
        "freshness": {"column": "day", "maxAgeSeconds": 90},
        "rowCount": {"minRows": 0, "maxRows": 2**40},
        "references": {"column": "id", "to": {"name": "lake.raw.orders"}, "toColumn": "id"},
    }
    rules = [{"name": kind, "check": {kind: check}} for kind, check in checks.items()]
    rules[0]["tolerance"], rules[1]["tolerance"] = {"rows": 3}, {"percent": 0.5}
    admin.mutate("saveQualityConfig", table, enabled=False, rules=rules, expectedVersion=0)
    before = admin.table(table, RULES)
    page = visit(admin, page_of(admin, table, tab="quality"))

    button(page, "Edit rules").click()
    button(page, "Save rules").click()

    expect(button(page, "Run now")).to_be_visible()
    assert admin.table(table, RULES) == before
    assert admin.table(table, "qualityConfig { version }")["qualityConfig"]["version"] == 2


def test_permissions_are_listed_granted_and_revoked(visit, estate):
    ranger = estate.ranger
    ranger.add_user("nia")
    ranger.add_policy("lake.raw.*.*", allow=[item("select", groups=["auditors"])])
    ranger.add_policy("lake.raw.orders.amount", masks=[item(groups=["interns"], mask="MASK_NULL")])
    page = visit(estate.admin, page_of(estate.admin, "lake.raw.orders", tab="permissions"))
    dialog = page.get_by_role("dialog")

    def nia_may_read():
        return ranger.allows("nia", [], "select", "lake", "raw", "orders", "id")

    expect(page.get_by_role("row", name="auditors")).to_contain_text("Inherited: schema")
    expect(button(page, "Revoke from auditors")).to_be_disabled()
    expect(page.get_by_role("row", name="interns")).to_contain_text("amount: MASK_NULL")
    button(page, "Grant access").click()
    dialog.get_by_label("Name").fill("nia")
    button(dialog, "Grant").click()
    expect(page.get_by_text("The policy was changed")).to_be_visible()
    assert nia_may_read()
    check_accessibility(page, "permissions")

    button(page, "Revoke from nia").click()
    button(dialog, "Revoke").click()
    expect(page.get_by_role("row", name="nia")).to_have_count(0)
    assert not nia_may_read()


def test_a_table_is_certified_and_deprecated_and_refresh_shows_others_edits(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.marts.revenue"))
    dialog = page.get_by_role("dialog")

    button(page, "Certify").click()
    button(dialog, "Certify").click()
    expect(page.get_by_text("Certified by ada")).to_be_visible()
    button(page, "Deprecate").click()
    dialog.get_by_label("The table to use instead").fill("lake.curated.orders")
    button(dialog, "Deprecate").click()

    expect(page.get_by_text("Deprecated by ada")).to_contain_text("Use lake.curated.orders")

    estate.admin.mutate("addTags", "lake.marts.revenue", tags=["PII"])
    button(page, "Refresh").click()
    expect(
        page.get_by_text(re.compile("PII in the policy engine: (pending|applied)"))
    ).to_be_visible()


def test_a_view_shows_its_definition_and_says_why_it_has_no_history(visit, estate):
    user = estate.user("bo", groups=["staff", "big"])
    page = visit(user, page_of(user, "big.main.view"))

    expect(page.get_by_text("SELECT id FROM t00000")).to_be_visible()
    tab(page, "History").click()

    expect(page.get_by_text("This needs a verified Delta or Iceberg table.")).to_be_visible()
    assert reads(page) == []
