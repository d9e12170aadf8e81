"""Searches by a caller who has too many tables for the engine to be asked about them all."""

import pytest

from lakegraph.access import documents
from lakegraph.connectors.lake.connector import LakeEngine
from lakegraph.search import checker, service
from tests.harness.discovery import define, search
from tests.harness.events import label
from tests.harness.lakehouse import create_table, settings, struct
from tests.harness.stores import only_on

EVERYTHING = """query($text: String!, $filter: SearchFilter) {
    search(text: $text, filter: $filter) {
        totalCount totalIsExact warnings { code }
        nodes { reasons entity { qualifiedName } matchedColumns { path position } }
        facets { field isExact values { value count } } }
    tags { nodes { name } } }"""


@pytest.fixture
def opened(monkeypatch):
    """The names of the tables whose columns the lake is asked for."""
    names, list_columns = [], LakeEngine.list_known_columns

    def recording(self, who, tables):
        names.extend(each.table for each in tables)
        return list_columns(self, who, tables)

    monkeypatch.setattr(LakeEngine, "list_known_columns", recording)
    return names


def test_grants_applied_to_the_index_answer_as_the_engine_does(start, lake, monkeypatch, opened):
    card = struct(number="string", holder="string")
    create_table(lake, "curated/people", ssn="string", ssn_checked="boolean", card=card)
    create_table(lake, "curated/staff", ssn="string", salary="long", **{"pay day": "date"})
    pay = create_table(lake, "marts/pay", ssn="string", salary="long", salary_band="string")
    pay.alter.set_column_metadata("salary", {"comment": "Gross, in euros"})
    pay.alter.set_column_metadata("ssn", {"comment": "Issued in euros' lands"})
    grants = [
        {"users": ["ann", "bob"], "tables": ["curated.*"], "hide_columns": ["ssn", "card.number"]},
        {"users": ["bob"], "tables": ["*.sta*", "marts.*"], "hide_columns": ["sal*"]},
        {"users": ["cat"], "tables": ["marts.pay"], "hide_columns": ["ssn", "salary"]},
        {"users": ["cat"], "tables": ["curated.people"]},
    ]
    gateway = start({"grants": [*settings(lake)["grants"], *grants]})
    admin = gateway.admin
    admin.sync()
    define(admin, "saveGlossaryTerm", name="Wage")
    for column in ("curated.people.ssn", "curated.people.card.holder", "curated.staff.ssn"):
        admin.mutate("addTags", f"lake.{column}", tags=["secret"])
    for column in ("curated.staff.salary", "marts.pay.salary"):
        admin.mutate("addTerms", f"lake.{column}", terms=["Wage"])
        admin.mutate("addTags", f"lake.{column}", tags=["money"])
    admin.mutate("setDescription", "lake.curated.people.ssn", description="Fiscal")
    texts = ["ssn", "salary", "sal", "holder", "ssn salary", "euros", "gross", "fiscal", "day"]
    asked = [{"text": text} for text in (*texts, "secret", "wage", "salry", "ssnchecked", "")]
    asked += [{"text": "", "filter": each} for each in ({"tags": ["secret"]}, {"terms": ["Wage"]})]

    def answers(group):
        users = [gateway.user(name, groups=[group]) for name in ("ann", "bob", "cat")]
        return [user.reply(EVERYTHING, **given) for user in (*users, admin) for given in asked]

    from_the_engine = answers("first")
    monkeypatch.setattr(documents, "PROBED_TABLES", 0)
    monkeypatch.setattr(checker, "FEW_TABLES", 0)
    assert answers("second") == from_the_engine
    assert len({str(each) for each in from_the_engine}) > 2 * len(asked)


@only_on("sqlite")
def test_many_column_matches_are_counted_and_named_with_no_table_opened(
    start, lake, monkeypatch, opened
):
    monkeypatch.setattr(documents, "PROBED_TABLES", 0)
    monkeypatch.setattr(service, "MAX_COUNTED", 2)
    for number in range(8):
        create_table(lake, f"curated/seen_{number}", ssn="string", ssn_checked="boolean")
        create_table(lake, f"curated/hidden_{number}", ssn="string")
    gateway = start()
    gateway.admin.sync()
    opened.clear()

    page = search(gateway.analyst, "ssn")

    assert (page["totalCount"], page["totalIsExact"]) == (8, True)
    assert {hit["reasons"][0] for hit in page["nodes"]} == {'Its column ssn_checked matches "ssn".'}
    assert opened == []


@only_on("sqlite")
def test_an_engine_with_its_own_rules_is_asked_once_about_the_best_matches(
    start, lake, monkeypatch, opened
):
    monkeypatch.setattr(documents, "PROBED_TABLES", 0)
    monkeypatch.setattr(service, "MAX_COUNTED_TABLES", 3)
    monkeypatch.setattr(LakeEngine, "grants_of", lambda *_: ())
    for number in range(40):
        create_table(lake, f"curated/t{number:02}", weight="long", ssn="string")
    gateway = start()
    gateway.admin.sync()
    gateway.admin.mutate("setCertification", "lake.curated.t39", certified=True)
    opened.clear()

    page = search(gateway.analyst, "weight", first=2)

    assert list(map(label, page["nodes"])) == ["curated.t39", "curated.t00"]
    assert (page["totalCount"], page["totalIsExact"]) == (3, False)
    assert len(opened) == len(set(opened)) < 30
    assert search(gateway.analyst, "ssn") == search(gateway.analyst, "zzzzzz")
