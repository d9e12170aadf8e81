"""A steward's pages. These tests edit only the demo's vocabulary, suppliers and refunds."""

import csv

from deltalake import QueryBuilder, write_deltalake
from playwright.sync_api import expect

from tests.explorer.estate import MARKUP
from tests.explorer.graphs import admin_of
from tests.explorer.pages import button, check_accessibility, page_of, refusing, tab
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.discovery import defining

SUPPLIERS, REFUNDS = "lake.raw.suppliers", "lake.raw.refunds"


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def toast(page):
    return page.locator(".shell > .toast")


def term(client, name):
    fields = "description synonyms parent { name } stewards { name }"
    return client.ask(f"query($n: String!) {{ glossaryTerm(name: $n) {{ {fields} }} }}", n=name)


def test_a_term_is_made_edited_beside_a_colleague_removed_and_restored(visit, admin):
    page = visit(admin, "/stewardship?tab=glossary")
    button(page, "Under Customer").click()
    link(page, "Contact details").click()
    expect(page.get_by_role("list", name="Assets")).to_contain_text("lake.curated.customers")

    button(page, "New term under it").click()
    page.get_by_label("Name", exact=True).fill("revenue")
    button(page, "Create term").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a term called “Revenue” already")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    button(page, "Add steward").click()
    page.get_by_label("steward 1", exact=True).fill("support")
    button(page, "Create term").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.get_by_label("Above it")).to_have_text("GlossaryCustomerContact details")

    button(page, "Edit").click()
    page.get_by_label("Description").fill("Mine.")
    tab(page, "Domains").click()
    page.reload()
    tab(page, "Glossary").click()
    expect(page.get_by_label("Description")).to_have_value("Mine.")
    defining(admin, "saveGlossaryTerm", name=MARKUP, description="Theirs.", synonyms=["Theirs"])
    button(page, "Save").click()
    expect(region(page, "Edit term")).to_contain_text("admin saved it")
    expect(region(page, "Edit term")).to_contain_text("Description: Theirs.")
    check_accessibility(page, "term-conflict")
    button(page, "Keep my changes").click()
    button(page, "Save").click()
    expect(region(page, "Edit term")).to_have_count(0)
    saved = {"description": "Mine.", "synonyms": ["Theirs"], "stewards": [{"name": "support"}]}
    saved["parent"] = {"name": "Contact details"}
    assert term(admin, MARKUP) == saved

    button(page, "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    expect(toast(page)).to_contain_text("Removed the term")
    assert term(admin, MARKUP) is None
    button(page, "Undo").click()
    expect(toast(page)).to_contain_text("Undone")
    assert term(admin, MARKUP) == saved


def test_chips_lead_to_a_domain_and_to_a_columns_owner_who_gets_contacts(visit, admin):
    page = visit(admin, page_of(admin, SUPPLIERS, field="country"))
    owners = region(page.locator(".column-details"), "Owners")
    expect(owners).to_contain_text("through suppliers")
    button(owners, "Add owner").click()
    owners.get_by_label("Name of the owner").fill("pat & co")
    button(owners, "Add").click()
    link(owners, "pat & co").click()
    button(page, "Edit the contacts").click()
    button(page, "Add contact").click()
    page.get_by_label("contact 1", exact=True).fill("pat")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not an email address")
    page.get_by_label("contact 1", exact=True).fill("pat@example.com")
    button(page, "Save").click()
    expect(link(page, "pat@example.com")).to_have_attribute("href", "mailto:pat@example.com")

    page.go_back()
    link(region(page, "Domain"), "Purchasing").click()
    page.get_by_label("Above it").get_by_text("Commerce").click()
    expect(page.get_by_role("table", name="Domains")).to_contain_text("Sales")
    expect(page.get_by_role("list", name="Assets")).to_contain_text(SUPPLIERS)


def test_a_property_is_defined_and_set_and_a_colleagues_value_is_not_overwritten(visit, admin):
    def values():
        found = admin.get(REFUNDS, "properties { values }")["properties"]
        return [each["values"] for each in found]

    page = visit(admin, "/stewardship?tab=properties")
    button(page, "New property").click()
    page.get_by_label("Name", exact=True).fill("Cost")
    page.get_by_label("Type, which").select_option("NUMBER")
    button(page, "Create property").click()
    button(page, "Remove Cost").click()
    button(page, "Undo").click()
    expect(page.get_by_role("row", name="Cost")).to_contain_text("Number")

    page.goto(page_of(admin, REFUNDS))
    button(page, "Add property").click()
    page.get_by_label("Property to add").select_option(label="Cost")
    expect(page.get_by_label("Cost")).to_be_focused()
    page.keyboard.type("12.50")
    admin.mutate("setProperties", REFUNDS, properties=[{"name": "Cost", "values": ["3"]}])
    button(page, "Save").click()
    expect(region(page, "Properties")).to_contain_text("admin changed this")
    assert values() == [["3"]]
    button(page, "Keep my changes").click()
    button(page, "Save").click()
    expect(button(page, "Edit Cost")).to_be_visible()
    assert values() == [["12.5"]]
    button(page, "Still right").click()
    expect(page.get_by_text("Confirmed as still right by admin")).to_be_visible()


def test_search_results_are_edited_together_and_only_as_previewed(visit, admin):
    page = visit(admin, "/search?q=suppliers")
    button(page, "Edit several").click()
    page.get_by_label(f"Select {SUPPLIERS}").check()
    page.get_by_label("Name in change 1").fill("bought")
    page.goto("/search?q=refunds&kind=DATASET&platform=delta-lake&gap=UNDOCUMENTED")
    button(page, "Select all results").click()
    expect(region(page, "Bulk edit")).to_contain_text("2 selected")
    button(page, "Preview").click()
    expect(region(page, "Preview")).to_contain_text("2 changes to make")
    check_accessibility(page, "bulk-edit")

    admin.mutate("addTags", REFUNDS, tags=["bought"])
    button(page, "Apply 2 changes").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was applied")
    assert admin.tags(SUPPLIERS) == []
    button(page, "Apply 1 change").dblclick()
    expect(toast(page)).to_contain_text("Made 1 change")
    assert admin.tags(SUPPLIERS) == ["bought"]


def test_a_file_is_previewed_as_text_applied_in_part_and_exported(visit, admin, tmp_path):
    text = f"=1+1 {MARKUP}"
    (sheet := tmp_path / "<b>.csv").write_text(f"name,description\nreason,{text}\nnope,x\n")
    page = visit(admin, "/stewardship?tab=files")
    page.locator("[type=file]").set_input_files(sheet)
    page.get_by_label("Its names are within").fill(REFUNDS)
    tab(page, "Properties").click()
    page.go_back()
    button(page, "Preview").click()
    expect(page.get_by_role("table", name="Difference").locator("ins")).to_have_text(text)
    expect(page.get_by_role("table", name="Problems")).to_contain_text("<b>.csv, line 3")
    assert admin.get(f"{REFUNDS}.reason", "description") == {"description": None}
    check_accessibility(page, "import")
    button(page, "Apply 1 change, skip the rest").click()
    expect(region(page, "Preview")).to_contain_text("1 change made, 1 problem")

    page.get_by_label("Format").select_option("csv")
    page.get_by_label("Only within").fill("lake.nope")
    button(page, "Download").click()
    expect(region(page, "Export").get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("Only within").fill(REFUNDS)
    with page.expect_download() as download:
        button(page, "Download").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["name"]: row["description"] for row in rows}[f"{REFUNDS}.reason"] == f"'{text}"


def test_renames_are_decided_and_unused_data_says_what_was_not_checked(visit, admin):
    page = visit(admin, "/stewardship?tab=unused")
    expect(page.get_by_role("row", name=SUPPLIERS)).to_contain_text("The whole table")
    page.get_by_label("In the last").select_option("365")
    expect(page.get_by_role("tabpanel")).to_contain_text("throughout these 365 days: lake")

    tab(page, "Renames").click()
    button(page, "Accept").click()
    button(page, "Move").click()
    expect(toast(page)).to_contain_text("Moved")
    assert "invoices" in admin.get(f"{SUPPLIERS}.company_name", "description")["description"]
    button(page, "Give its new name").click()
    page.get_by_label("Its full name now").fill(REFUNDS)
    button(page, "Move").click()
    expect(page.get_by_text("No renames are waiting")).to_be_visible()
    assert "came back" in admin.get(REFUNDS, "description")["description"]


def test_a_rejected_rename_is_no_longer_suggested(visit, tmp_path):
    def write(column):
        rows = QueryBuilder().execute(f"SELECT 1 AS id, 'a' AS {column}").read_all()
        folder = tmp_path / "lake/raw/people"
        write_deltalake(folder, rows, mode="overwrite", schema_mode="overwrite")

    write("mail")
    write_config(tmp_path, engines={"lake": lakehouse.settings(tmp_path / "lake")})
    with running(tmp_path, "serve") as server:
        admin = admin_of(server, groups=["staff"])
        admin.sync()
        admin.mutate("addTags", "lake.raw.people.mail", tags=["contact"])
        write("motto")
        admin.sync()
        page = visit(admin, "/stewardship?tab=renames")
        row = page.get_by_role("row", name="lake.raw.people.mail")

        button(row, "Reject").click()
        button(page.get_by_role("dialog"), "Reject").click()

        expect(row).to_contain_text("No suggestion")
        assert admin.tags("lake.raw.people.motto") == []


def test_a_leak_is_found_accepted_and_opened_again(visit, admin):
    page = visit(admin, "/stewardship?tab=leaks")
    page.get_by_label("User", exact=True).fill("analyst")
    page.get_by_label("Only out of").fill("lake.curated")
    button(page, "Find leaks").click()
    leaks = page.get_by_role("list", name="Leaks")
    expect(leaks).to_contain_text("lake.marts.customer_value.tax_ref")
    button(leaks, "Accept").click()
    page.get_by_label("Why it is intended").fill("For the tax office.")
    button(page.get_by_role("dialog"), "Accept").click()
    expect(page.get_by_text("Every leak is accepted")).to_be_visible()
    page.get_by_label("List accepted leaks too").click()
    button(leaks.get_by_role("listitem").filter(has_text="tax office"), "Withdraw").click()
    button(page.get_by_role("dialog"), "Withdraw").click()
    expect(page.get_by_text("1 open leak for analyst")).to_be_visible()


def test_coverage_counts_what_the_user_sees_and_only_a_steward_reads_sent_searches(
    visit, admin, analyst
):
    page = visit(analyst, "/stewardship")
    count = 'search(text: "", filter: {kinds: [DATASET]}) { totalCount }'
    seen, everything = (each.ask(f"{{ {count} }}")["totalCount"] for each in (analyst, admin))
    expect(region(page, "Certified")).to_contain_text(f" of {seen} datasets")
    assert seen < everything
    lacking = region(page, "Certified").get_by_role("link")
    missing = lacking.inner_text().split()[0]
    lacking.click()
    expect(page.get_by_text(f"{missing} results")).to_be_visible()
    page.goto("/stewardship?tab=adoption")
    expect(page.get_by_role("tabpanel")).to_contain_text("needs the steward role")
    page.goto("/search?q=zebra+stripes")
    button(page, "Tell the stewards").click()
    expect(toast(page)).to_contain_text("The stewards can see")

    page = visit(admin, "/stewardship?tab=adoption")
    expect(page.get_by_role("row", name="zebra stripes")).to_be_visible()
    expect(region(page, "Time to decide a request")).to_contain_text("The median of")
    refusing(page, "Coverage")
    tab(page, "Coverage").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(region(page, "Owned")).to_have_count(0)
