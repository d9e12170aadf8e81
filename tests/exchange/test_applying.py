"""Applying a sheet: what it changes, who may, and what happens to a bad row."""

from datetime import date

import pytest

from tests.harness.discovery import changes
from tests.harness.events import event
from tests.harness.exchange import (
    apply,
    attempt,
    differences,
    exported_rows,
    post_files,
    problems,
    workbook,
)
from tests.harness.stores import only_on

ORDERS, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"
VOCABULARY = {
    "words.yaml": """
glossary: [{name: Churn}, {name: "Revenue, net"}]
domains: [{name: Sales}]
properties:
- {name: Retention, type: number}
- {name: Reviewed, type: date}
- {name: Regions, multiple: true}
"""
}
FIELDS = """description tags { name } owners { kind name } glossaryTerms { name } domain { name }
    properties { definition { name } values } certification { actor note }"""


def test_a_sheet_edits_every_field_and_logs_each_as_a_single_edit_does(gateway):
    apply(gateway.admin, VOCABULARY)
    sheet = f"""name,description,tags,owners,terms,domain,property: Regions,certification note
{ORDERS},Clean orders,core; gold,"user:ann, @sales","churn; ""Revenue, net\"\"",sales,EU; US,Audited
{CUSTOMERS}.address.post code,Where to deliver,,,,,,
"""
    report = apply(gateway.admin, sheet)

    assert gateway.admin.get(ORDERS, FIELDS) == {
        "description": "Clean orders",
        "tags": [{"name": "core"}, {"name": "gold"}],
        "owners": [{"kind": "GROUP", "name": "sales"}, {"kind": "USER", "name": "ann"}],
        "glossaryTerms": [{"name": "Churn"}, {"name": "Revenue, net"}],
        "domain": {"name": "Sales"},
        "properties": [{"definition": {"name": "Regions"}, "values": ["EU", "US"]}],
        "certification": {"actor": "ada", "note": "Audited"},
    }
    field = gateway.admin.get(f"{CUSTOMERS}.address.post code", "description")
    assert field == {"description": "Where to deliver"}
    logged = [each for each in changes(gateway.admin) if each["action"] != "DEFINITION_CHANGED"]
    assert len(logged) == len(report["changes"]) == 8
    assert [(each["actor"], each["action"], each["after"]) for each in logged[:2]] == [
        ("ada", "DESCRIPTION_CHANGED", "Clean orders"),
        ("ada", "TAGS_CHANGED", ["core", "gold"]),
    ]
    again = apply(gateway.admin, sheet)
    assert (again["changes"], again["unchangedCount"]) == ([], 2)


def test_a_dry_run_gives_the_difference_and_writes_nothing(gateway):
    gateway.admin.mutate("addTags", "lake.raw.orders", tags=["old"])
    before = changes(gateway.admin)
    sheet = "name,description,tags,remove tags,domain\nlake.raw.orders,New,fresh,old,Sales"

    report = apply(gateway.admin, sheet, dryRun=True, createMissing=True)

    assert differences(report) == [
        ("domain Sales", "name", [], ["Sales"]),
        ("lake.raw.orders", "description", ["Orders as they arrive"], ["New"]),
        ("lake.raw.orders", "tags", ["old"], ["fresh"]),
        ("lake.raw.orders", "domain", [], ["Sales"]),
    ]
    assert changes(gateway.admin) == before
    assert differences(apply(gateway.admin, sheet, createMissing=True)) == differences(report)


def test_an_empty_cell_changes_nothing_and_clear_removes_a_value(gateway):
    apply(gateway.admin, VOCABULARY)
    header = "name,description,tags,domain,property:retention,certified,clear\n"
    apply(gateway.admin, f"{header}lake.raw.orders,Ours,a,Sales,30,yes,")
    filled = exported_rows(gateway.admin)

    assert apply(gateway.admin, f"{header}lake.raw.orders, ,,,,,")["changes"] == []
    assert exported_rows(gateway.admin) == filled != {}

    apply(
        gateway.admin,
        f"{header}lake.raw.orders,Ours,,,30,no,Description; domain; property: Retention",
    )
    assert exported_rows(gateway.admin) == {"lake.raw.orders": {"tags": "a"}}
    assert (
        gateway.admin.get("lake.raw.orders", "description")["description"]
        == "Orders as they arrive"
    )


def test_a_list_adds_unless_it_is_to_replace_what_people_entered(gateway):
    _post_tagged(gateway, "from-source")
    gateway.admin.mutate("addTags", ORDERS, tags=["a", "b"])

    report = apply(gateway.admin, f"name,tags\n{ORDERS},b; c")
    assert gateway.admin.tags(ORDERS) == ["a", "b", "c", "from-source"]
    assert report["notes"][0].endswith("are kept. Lists that leave some out: 1.")

    apply(gateway.admin, f"name,tags\n{ORDERS},c", replace=True)
    assert gateway.admin.tags(ORDERS) == ["c", "from-source"]


def _post_tagged(gateway, tag):
    posted = event("load", outputs=["curated.orders"])
    posted["outputs"][0]["facets"] = {"tags": {"tags": [{"key": tag, "value": "true"}]}}
    gateway.admin.sync()
    gateway.admin.post(posted)


def test_nothing_is_applied_beside_a_bad_row_unless_partial(gateway):
    apply(gateway.admin, VOCABULARY)
    sheet = f"""name,description,terms,owners,property: Retention
{ORDERS},Good,,,
lake.curated.custmers,Misspelt,,,
lake.marts.revenue,Half good,Chrun,nobody,soon
,No name,,,
lake.raw.orders,too,many,,,cells
{ORDERS},Contradicts,,,
"""
    report = attempt(gateway.admin, sheet)

    assert problems(report) == [
        (
            3,
            "Nothing that you can see is called 'lake.curated.custmers'. "
            f"Did you mean '{CUSTOMERS}'?",
        ),
        (4, "The owner 'nobody' may be a user or a group. Write user:nobody or group:nobody."),
        (4, "No glossary term is called 'Chrun'. Did you mean 'Churn'?"),
        (4, "'Retention' takes a number, such as 12.5, not 'soon'."),
        (5, "The row has no name."),
        (6, "The row has more cells than the header. A text may need quotes around it."),
        (7, "It is also named at sheet.csv, line 2, with another value for description."),
    ]
    assert (report["applied"], exported_rows(gateway.admin)) == (False, {})

    assert attempt(gateway.admin, sheet, partial=True)["applied"]
    assert exported_rows(gateway.admin) == {ORDERS: {"description": "Good"}}


def test_a_hidden_name_is_refused_like_a_missing_one_and_never_suggested(gateway):
    names = ["lake.raw.orders", "lake.raw.order", f"{CUSTOMERS}.ssn", f"{CUSTOMERS}.ssm"]
    sheet = "name,description\n" + "".join(f"{name},x\n" for name in names)

    assert problems(attempt(gateway.analyst, sheet)) == [
        (line, f"Nothing that you can see is called {name!r}.")
        for line, name in enumerate(names, 2)
    ]
    assert all("Did you mean" in text for _, text in problems(attempt(gateway.admin, sheet)))


def test_each_change_needs_the_right_that_its_single_edit_needs(gateway):
    apply(gateway.admin, f"name,description,owners\n{ORDERS},,user:mel\n{CUSTOMERS},Theirs,")
    header = "name,description,tags,certified\n"

    for row, cause in {
        f"{CUSTOMERS},Mine now,x,": "EDIT_DESCRIPTION needs an owner",
        f"{ORDERS}.id,,pii,": "CLASSIFY needs the steward role",
        f"{ORDERS},,,yes": "CERTIFY needs the steward role",
        "lake.information_schema.tables,x,,": "A system schema offers only",
    }.items():
        ((_, message),) = problems(attempt(gateway.member, header + row))
        assert message.startswith(cause)
    refused = attempt(gateway.member, VOCABULARY)
    assert {each["code"] for each in refused["problems"]} == {"FORBIDDEN"}

    # A row that changes nothing needs no right, so an owner can hand back a whole export.
    report = apply(gateway.member, f"{header}{CUSTOMERS},Theirs,,\n{ORDERS}.id,The key,,")
    assert differences(report) == [(f"{ORDERS}.id", "description", [], ["The key"])]


def test_a_bare_owner_is_a_user_or_group_that_is_known(gateway):
    gateway.member.get(ORDERS)
    apply(gateway.admin, f"name,owner\n{ORDERS},mel; staff; bo@example.com; Team:ops")
    owners = exported_rows(gateway.admin)[ORDERS]["owners"]
    assert owners == "group:ops; group:staff; user:bo@example.com; user:mel"


def test_rows_of_one_entity_are_joined_and_tags_ignore_case(gateway):
    gateway.admin.mutate("addTags", CUSTOMERS, tags=["CORE"])
    apply(gateway.admin, f"name,tags\n{ORDERS},Core\nLAKE.Curated.Orders,core; x\n{CUSTOMERS},core")
    assert (gateway.admin.tags(ORDERS), gateway.admin.tags(CUSTOMERS)) == (["Core", "x"], ["CORE"])


CLEAN = (
    f'name,description,tags\n{ORDERS},"Größe, in €\nzweite Zeile",a; b\n{ORDERS}.id,Schlüssel,\n'
)
AS_SAVED = {
    "semicolons": f'name;description;tags\r\n{ORDERS};"Größe, in €\r\nzweite Zeile";"a; b"\r\n'
    f"{ORDERS}.id;Schlüssel;\r\n".encode("cp1252"),
    "tabs in UTF-16": f'Name\tDescription\tTags\n{ORDERS}\t"Größe, in €\nzweite Zeile"\ta, b\n'
    f"{ORDERS}.id\tSchlüssel\n".encode("utf-16"),
    "titles and gaps": f"Our tables,,,\n\n, NAME ,Description,TAGS\n,,,\n, {ORDERS} ,"
    f'"Größe, in €\nzweite Zeile",a|b\n\n,name,description,tags\n,{ORDERS}.id,Schlüssel ,\n'.encode(
        "utf-8-sig"
    ),
}


@only_on("sqlite")
@pytest.mark.parametrize("form", [*AS_SAVED, "workbook"])
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(gateway, form):
    rows = [["Our tables"], [], ["Name", "Description", "Tags"], [None]]
    rows += [[ORDERS, "Größe, in €\nzweite Zeile", "a\nb"], [f"{ORDERS}.id", "Schlüssel"]]
    files = {"s.csv": AS_SAVED[form]} if form in AS_SAVED else {"s.XLSX": workbook(tables=rows)}
    wanted = differences(apply(gateway.admin, CLEAN, dryRun=True))
    assert len(wanted) == 3
    assert differences(apply(gateway.admin, files)) == wanted


@only_on("sqlite")
def test_a_date_or_number_in_another_spelling_is_read_unless_it_is_ambiguous(gateway):
    apply(gateway.admin, VOCABULARY)

    def read(name, text):
        report = attempt(gateway.admin, f'name,property: {name}\n{ORDERS},"{text}"', dryRun=True)
        return [*(added[0] for *_, added in differences(report)), *dict(problems(report)).values()]

    for text in (
        "31/01/2026",
        "1/31/2026",
        "31.01.2026",
        "2026/01/31",
        "31 Jan 2026",
        "2026-01-31 00:00",
    ):
        assert read("Reviewed", text) == ["2026-01-31"]
    assert read("Reviewed", "2026-02-03") == ["2026-02-03"]
    for text in ("02/03/2026", "Jan 2026"):
        assert "more than one date" in read("Reviewed", text)[0]
    for text in ("1234,5", "1.234,5", "1,234.5"):
        assert read("Retention", text) == ["1234.5"]
    assert read("Retention", "0,125") == ["0.125"]
    assert "decimals or thousands" in read("Retention", "1,234")[0]


@only_on("sqlite")
def test_a_workbook_is_read_with_its_types_and_names_its_sheets(gateway):
    apply(gateway.admin, VOCABULARY)
    header = ["name", "tags", "certified", "property: Retention", "property: Reviewed", "Remark"]
    book = workbook(
        help=[["Fill in the next sheet."]],
        tables=[
            header,
            [ORDERS, 2026, True, 0.1 + 0.2, date(2026, 1, 2), "?"],
            [CUSTOMERS, "#N/A"],
        ],
    )
    report = attempt(gateway.admin, {"b.xlsx": book}, partial=True)

    assert [added for *_, added in differences(report)] == [
        ["2026"],
        ["0.3"],
        ["2026-01-02"],
        ["certified"],
    ]
    assert [(each["place"], each["message"]) for each in report["problems"]] == [
        ("b.xlsx [tables], line 3", "The cell B3 holds the error #N/A.")
    ]
    assert report["notes"] == [
        "b.xlsx [help]: It has no header that is known, so it is not read.",
        "b.xlsx [tables]: Not carried over: Remark (1).",
    ]


@only_on("sqlite")
@pytest.mark.parametrize(
    ("name", "data", "line", "cause"),
    [
        ("a.csv", "", 0, "The file is empty."),
        ("a.csv", "table,comment\nx,y", 0, "No header was found"),
        ("a.csv", "name,tags,Tags\nx,y,z", 1, "Two columns are called 'Tags'."),
        ("a.csv", f'name,tags\n{ORDERS},"open\n{CUSTOMERS},b', 2, "A quote is misplaced"),
        ("a.csv", f"name,tags,remove tags\n{ORDERS},a,A", 2, "'A' is both added and removed."),
        ("a.csv", f"name,certified\n{ORDERS},maybe", 2, "`certified` takes yes or no"),
        ("a.csv", f"name,tags\n{ORDERS},{'x' * 201}", 2, "A name must be one line"),
        ("a.csv", f"name,description\n{ORDERS},{'x' * 20_001}", 2, "The description's length"),
        ("a.csv", "name,tags\nlake..x,a", 2, "'lake..x' has an empty part"),
        ("a.xlsx", "name,tags", 0, "It is not an Excel workbook"),
        ("a.pdf", "name,tags", 0, "Its name must end in"),
        (
            "a.yaml",
            "entities:\n- name: x\n  tags: [a\n",
            4,
            "It is not valid YAML: did not find expected",
        ),
        ("a.yaml", "- name: x", 0, "It must hold keys"),
        ("a.yaml", "tables: []", 1, "`tables` is not one of"),
        ("a.yaml", "entities:\n- name: x\n- name: y\n  tag: a", 3, "`tag` is not a known key."),
        ("a.yaml", "entities:\n- name: x\n  name: y", 3, "`name` is given twice."),
        ("a.yaml", 'entities:\n- name: "\\0"', 2, "It has a character that is not text."),
        ("a.yaml", "glossary:\n- name: A\n- name: a", 3, "'a' is also defined at a.yaml, line 2."),
        ("a.yaml", "glossary:\n- {name: A, parent: A}", 2, "'A' cannot be under itself"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_named_with_its_line_and_cause(gateway, name, data, line, cause):
    report = attempt(gateway.admin, {name: data})
    assert not report["applied"]
    assert problems(report)[-1][0] == line
    assert problems(report)[-1][1].startswith(cause)


@only_on("sqlite")
def test_a_request_past_a_limit_or_with_a_misspelt_option_is_refused(start):
    admin = start(limits={"apply_rows": 3, "apply_bytes": 1_000}).admin
    for sheet, limit in ((f"{ORDERS},a\n" * 4, "apply_rows"), ("x" * 2_000, "apply_bytes")):
        reply = post_files(admin, "name,tags\n" + sheet)
        assert (reply.status_code, reply.json()["errors"][0]["extensions"]["limit"]) == (413, limit)
    assert post_files(admin, f"name,tags\n{ORDERS},a", dry_run=True).status_code == 400
    assert admin.tags(ORDERS) == []


BULK = """mutation($input: EditEntitiesInput!) { editEntities(input: $input) { applied
    unchangedCount changes { position subject field removed added }
    problems { position code } } }"""


def test_the_bulk_mutation_applies_all_or_nothing_unless_partial(gateway):
    edits = [
        {
            "ref": {"name": ORDERS},
            "description": "New",
            "addOwners": [{"kind": "USER", "name": "bo"}],
        },
        {"ref": {"path": ["lake", "raw", "orders"]}, "description": None},
        {"ref": {"name": "lake.raw.nothing"}, "addTags": ["a"]},
        {"ref": {"name": CUSTOMERS}, "addTags": ["a"], "removeTags": ["a"]},
    ]
    report = gateway.admin.ask(BULK, input={"edits": edits})

    change = {"position": 0, "subject": ORDERS, "removed": []}
    assert report == {
        "applied": False,
        "unchangedCount": 1,
        "changes": [
            change | {"field": "description", "added": ["New"]},
            change | {"field": "owners", "added": ["user:bo"]},
        ],
        "problems": [{"position": 2, "code": "NOT_FOUND"}, {"position": 3, "code": "BAD_INPUT"}],
    }
    assert exported_rows(gateway.admin) == {}
    assert gateway.admin.ask(BULK, input={"edits": edits, "partial": True})["applied"]
    assert exported_rows(gateway.admin) == {ORDERS: {"description": "New", "owners": "user:bo"}}


def test_more_rows_take_no_more_statements(gateway):
    def count(columns, text):
        rows = "".join(f"{ORDERS}.{column},{text},{text}; PII\n" for column in columns)
        with gateway.recording_statements() as statements:
            apply(gateway.admin, "name,description,tags\n" + rows)
        return len(statements)

    columns = gateway.admin.columns(ORDERS)
    count(columns, "first")
    assert count(columns[:1], "second") == count(columns, "third")


def test_provenance_says_where_each_value_came_from(gateway):
    _post_tagged(gateway, "Core")
    apply(gateway.admin, f"name,tags,owners,description\n{ORDERS},core; mine,user:bo,Ours")
    fields = """provenance { description { kind source } tags { name origins { kind source } }
        owners { owner { name } origins { kind } } }"""
    edit, source = {"kind": "EDIT", "source": None}, {"kind": "SOURCE", "source": "openlineage"}

    assert gateway.admin.get(ORDERS, fields)["provenance"] == {
        "description": edit,
        "tags": [{"name": "Core", "origins": [edit, source]}, {"name": "mine", "origins": [edit]}],
        "owners": [{"owner": {"name": "bo"}, "origins": [{"kind": "EDIT"}]}],
    }
    commented = gateway.admin.get("lake.raw.orders.amount", fields)["provenance"]
    assert commented["description"] == {"kind": "COMMENT", "source": None}
    assert gateway.admin.get(CUSTOMERS, fields)["provenance"]["description"] is None
