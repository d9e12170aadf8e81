"""Searches that depend on which columns and jobs a caller sees."""

import pytest

from lakegraph.search import service
from tests.harness.columns import fed
from tests.harness.discovery import define, facets, hits, reasons, search
from tests.harness.events import event, label, outside
from tests.harness.gateway import names
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on

CUSTOMERS = "lake.curated.customers"
MATCHED = """query($text: String!, $filter: SearchFilter) { search(text: $text, filter: $filter) {
    nodes { entity { qualifiedName } matchedColumns { path } } } }"""


def matched(client, text="", **wanted):
    page = client.ask(MATCHED, text=text, filter=wanted)
    return {label(hit): [each["path"] for each in hit["matchedColumns"]] for hit in page["nodes"]}


def test_a_tag_or_term_on_a_visible_column_finds_its_table_and_names_the_column(gateway, lake):
    admin, analyst = gateway.admin, gateway.analyst
    admin.post(event("j", [outside("shop.public.users", schema={"fields": [{"name": "phone"}]})]))
    define(admin, "saveGlossaryTerm", name="Taxpayer")
    for subject in ("ssn", "Email", "address.city"):
        admin.mutate("addTags", f"{CUSTOMERS}.{subject}", tags=["PII"])
    for subject in (CUSTOMERS, "lake.marts.revenue", "lake.curated.orders.status"):
        admin.mutate("addTags", subject, tags=["PII"])
    (phone,) = admin.get({"name": "shop.public.users"}, "columns { nodes { id } }", "Dataset")[
        "columns"
    ]["nodes"]
    admin.mutate("addTags", phone, tags=["PII"])
    admin.mutate("addTags", f"{CUSTOMERS}.ssn", tags=["secret"])
    admin.mutate("addTerms", f"{CUSTOMERS}.ssn", terms=["Taxpayer"])

    others = {"marts.revenue": [], "curated.orders": ["status"], "shop.public.users": ["phone"]}
    assert matched(admin, tags=["PII"]) == others | {
        "curated.customers": ["ssn", "Email", "address.city"]
    }
    assert matched(analyst, tags=["PII"]) == others | {
        "curated.customers": ["Email", "address.city"]
    }
    assert matched(admin, terms=["taxpayer"]) == {"curated.customers": ["ssn"]}
    assert matched(admin, "amount", tags=["PII"]) == {"curated.orders": ["amount", "status"]}
    assert reasons(analyst, "", tags=["PII"])["curated.customers"] == [
        "Its columns Email, address.city have the tag PII."
    ]
    for client, tags, terms in (
        (admin, {"PII": 4, "secret": 1}, {"Taxpayer": 1}),
        (analyst, {"PII": 4}, {}),
    ):
        page = search(client, "", tags=["PII"])
        assert (page["totalCount"], page["totalIsExact"]) == (4, True)
        assert (facets(page)["TAG"], facets(page)["TERM"]) == (tags, terms)
    nothing = search(analyst, "", tags=["unused"])
    assert (
        search(analyst, "", tags=["secret"]) == search(analyst, "", terms=["Taxpayer"]) == nothing
    )

    # The tag stays on record for the dropped column.
    create_table(lake, "curated/orders", id="long")
    admin.sync()
    assert "curated.orders" not in hits(admin, "", tags=["PII"]) + hits(admin, "pii")
    assert facets(search(admin, ""))["TAG"]["PII"] == 3


@only_on("sqlite")
@pytest.mark.parametrize("limits", [{"search_checks": 2}, {}])
def test_hidden_columns_and_jobs_use_up_none_of_a_searchs_checks(start, lake, monkeypatch, limits):
    monkeypatch.setattr(service, "MAX_COUNTED", 2)
    for number in range(4):
        create_table(lake, f"curated/t{number}", id="long", ssn="string")
    create_table(lake, "curated/t4", id="long", ssn_checked="boolean")
    gateway = start(limits=limits)
    admin, analyst = gateway.admin, gateway.analyst
    admin.post(*(event(f"payroll_{number}", outputs=["raw.orders"]) for number in range(4)))
    for number in range(4):
        admin.mutate("addTags", f"lake.curated.t{number}.ssn", tags=["secret"])

    nothing = search(analyst, "zzzzzz")
    assert (nothing["truncated"], nothing["totalIsExact"]) == (False, True)
    assert search(analyst, "payroll") == search(analyst, "secret") == nothing
    assert search(analyst, "", tags=["secret"]) == nothing
    page = search(analyst, "ssn")
    assert list(map(label, page["nodes"])) == ["curated.t4"]
    assert (page["totalCount"], page["totalIsExact"], page["truncated"]) == (1, True, False)


@only_on("sqlite")
def test_a_facet_that_stops_counting_columns_says_so(start, lake):
    gateway = start(limits={"search_checks": 2})
    for table in ("raw.orders", "curated.orders", "curated.customers"):
        gateway.admin.mutate("addTags", f"lake.{table}.id", tags=["key"])
    query = '{ search(text: "") { facets(fields: [TAG]) { isExact values { count } } } }'

    for client, is_exact in ((gateway.member, False), (gateway.analyst, True)):
        assert client.ask(query)["facets"] == [{"isExact": is_exact, "values": [{"count": 2}]}]


@only_on("sqlite")
def test_the_picker_finds_a_tag_behind_any_number_of_hidden_uses(gateway):
    admin = gateway.admin
    hidden = [event(f"job{number:03}", outputs=["raw.orders"]) for number in range(210)]
    admin.post(*hidden)
    admin.post(event("last", outputs=["marts.revenue"]))
    ids = admin.listed("DATA_JOB", field="id")
    for start in range(0, len(ids), 100):
        edits = (
            f'e{at}: addTags(input: {{ref: {{id: "{id_}"}}, tags: ["nightly"]}}) {{ __typename }}'
            for at, id_ in enumerate(ids[start : start + 100])
        )
        assert "errors" not in admin.reply(f"mutation {{ {' '.join(edits)} }}")

    assert names(gateway.analyst.ask("{ tags { nodes { name } } }")) == ["nightly"]


def test_a_column_that_only_lineage_names_is_found_while_lineage_names_it(gateway):
    admin, users, copy = gateway.admin, outside("shop.public.users"), outside("shop.public.copy")
    admin.post(event("j", [users], [copy]))
    assert matched(admin, "nickname") == {}

    admin.post(event("j", [users], [fed(copy, (users, "nickname", "alias"))], hour=1))
    assert matched(admin, "nickname") == {"shop.public.users": ["nickname"]}
    assert matched(admin, "alias") == {"shop.public.copy": ["alias"]}
    admin.post(event("j", [users], [fed(copy, (users, "handle", "alias"))], hour=2))
    assert search(admin, "nickname")["totalCount"] == 0
