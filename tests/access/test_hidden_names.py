"""The names of hidden things reach nobody through lineage, a file's name or a search's warning."""

import json

import pytest

from lakegraph.access import documents
from tests.harness.columns import EDGES, check, fed, impact, mappings
from tests.harness.discovery import changes, hits
from tests.harness.events import event, outside
from tests.harness.gateway import names
from tests.harness.lakehouse import create_table, settings
from tests.harness.stores import only_on

CUSTOMERS = "lake.curated.customers"
WARNED = """query($text: String!, $filter: SearchFilter) { search(text: $text, filter: $filter) {
    totalCount totalIsExact warnings { code names } } }"""


def copy(name):
    return {"name": f"db.s.{name}"}


def run(name, sql, inputs, outputs=None, hour=0):
    outputs = outputs or [outside(f"db.s.{name}")]
    return event(name, inputs, outputs, hour, sql={"query": sql, "dialect": "spark"})


def columns(client, subject):
    found = client.get(subject, "columns { nodes { name } }", "Dataset")
    return sorted(names(found["columns"]), key=str.lower)


def test_a_column_that_sql_copies_out_of_a_table_is_shown_to_those_who_see_it_there(gateway):
    admin, member, analyst = gateway.admin, gateway.member, gateway.analyst
    admin.sync()
    both = [outside("db.s.first"), outside("db.s.second")]
    chain = """CREATE TABLE db.s.first AS SELECT * FROM curated.customers;
        CREATE TABLE db.s.second AS SELECT * FROM db.s.first"""
    union = "SELECT * FROM curated.customers UNION ALL SELECT day, total, 1, 2 FROM marts.revenue"
    merge = "MERGE INTO curated.customers t USING db.s.feed f ON t.id = f.id "
    merge += "WHEN MATCHED THEN UPDATE SET *"
    admin.post(
        run("whole", "SELECT * FROM raw.orders", ["raw.orders"]),
        run("chain", chain, ["curated.customers", both[0]], both),
        run("union", union, ["curated.customers", "marts.revenue"]),
        run("merge", merge, [outside("db.s.feed")], ["curated.customers"]),
    )
    listed = member.get(copy("second"), "columns { nodes { name urn } }", "Dataset")["columns"]
    (ssn,) = ({"urn": each["urn"]} for each in listed["nodes"] if each["name"] == "ssn")
    admin.mutate("addTags", ssn, tags=["secret"])

    assert "status" in columns(member, copy("whole"))
    assert columns(analyst, copy("whole")) == []
    for name in ("first", "second", "union", "feed"):
        assert [each.lower() for each in columns(analyst, copy(name))] == ["address", "email", "id"]
        assert "ssn" in columns(member, copy(name))
    assert len(hits(member, "ssn")) == 5
    assert "db.s.first.ssn > db.s.second.ssn" in mappings(member, copy("second"))
    assert "db.s.first.id > db.s.second.id" in mappings(analyst, copy("second"))
    assert impact(member, "lake.marts.revenue", "total") == {"db.s.union": ["ssn"]}
    assert member.get(ssn) and analyst.get(ssn) is None
    assert hits(analyst, "ssn") == []
    assert impact(analyst, copy("first"), "ssn") == impact(analyst, copy("first"), "nosuch")
    facets = '{ search(text: "") { facets(fields: [TAG]) { values { value } } } }'
    told = [
        mappings(analyst, copy("second")),
        mappings(analyst, copy("second"), 'asOf: "2025-01-02T00:00:00Z"'),
        impact(analyst, "lake.marts.revenue", "total"),
        analyst.listed("COLUMN"),
        analyst.ask(facets),
        changes(analyst),
    ]
    assert "ssn" not in str(told) and "secret" not in str(told)

    # What a producer itself reports of an external dataset is for the whole workspace.
    admin.post(
        event("told", ["raw.orders"], [fed(outside("db.s.whole"), ("raw.orders", "id", "id"))])
    )
    assert columns(analyst, copy("whole")) == ["id"]


@only_on("sqlite")
@pytest.mark.parametrize("tables", [["curated.*", "marts.*"], ["*"]])
def test_a_posters_sql_gives_the_same_answers_for_a_hidden_column_and_a_missing_one(
    start, lake, tables
):
    grants = [
        {"groups": ["staff"], "tables": ["*"]},
        {"users": ["pat"], "tables": tables, "hide_columns": ["ssn"]},
    ]
    gateway = start(engines={"lake": settings(lake) | {"grants": grants}})
    gateway.admin.sync()
    pat = gateway.user("pat", "ingester", groups=())

    def after_guessing(column):
        mine, alias = outside(f"db.s.in_{column}"), f"db.s.alias_{column}"
        guess = f"SELECT {column} AS x FROM curated.customers"
        # Where the table lacks the column, it is taken for one of the other input's.
        joined = f"{guess}, db.s.in_{column}"
        pat.post(
            run(f"a_{column}", guess, ["curated.customers"]),
            run(f"b_{column}", joined, ["curated.customers", mine]),
            run(f"c_{column}", guess, [outside(alias, symlink="curated.customers")]),
        )
        pat.post(event("detach", [outside(alias, symlink=outside(f"db.t.{column}"))], hour=5))
        answers = [columns(pat, copy(f"{each}_{column}")) for each in ("a", "b", "c", "in")]
        for each in "abc":
            graph = pat.get(copy(f"{each}_{column}"), f"lineage {{ {EDGES} }}", "Traceable")
            answers.append(
                [(e["columns"], e["columnsComplete"]) for e in graph["lineage"]["edges"]]
            )
        answers.append(impact(pat, copy(f"in_{column}"), column))
        answers.append(pat.ask("{ lineageCoverage { withColumnLineageCount } }"))
        return json.dumps(answers).replace(column, "")

    assert after_guessing("ssn") == after_guessing("nosuch")
    pat.post(run("open", "SELECT * FROM marts.revenue", ["marts.revenue"]))
    assert columns(pat, copy("open")) == ["day", "total"]
    assert "curated.customers.ssn > db.s.a_ssn.x" in mappings(gateway.member, copy("a_ssn"))


@only_on("sqlite")
def test_a_poster_does_not_learn_the_columns_of_a_hidden_table_or_that_it_exists(gateway):
    gateway.admin.sync()
    pat = gateway.user("analyst", "ingester", groups=())
    for table in ("orders", "nothing"):
        pat.post(run(table, f"SELECT *, 1 AS x FROM raw.{table}", [f"raw.{table}"]))

    assert columns(pat, copy("orders")) == columns(pat, copy("nothing")) == []
    assert hits(pat, "status") == ["curated.orders"]


@only_on("sqlite")
def test_a_place_that_spells_anything_hidden_is_withheld(start, lake, tmp_path):
    create_table(lake, "hr_private/salaries")
    create_table(annex := tmp_path / "annex", "s/t")
    hidden = ["hr_private/refresh", "hrPrivate2", "loadSalaries", "010salaries", "SALARIESv2"]
    hidden += ["mask_ssn", "annex/daily"]
    shown = ["curated/orders", "maskEmail", "classnames"]
    for name in (*hidden, *shown):
        (file := tmp_path / f"sql/{name}.sql").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("SELECT id FROM curated.customers")
    source = {"kind": "sql", "path": tmp_path / "sql", "platform": "hive"}
    other = {"kind": "lake", "path": annex, "grants": [{"groups": ["staff"], "tables": ["*"]}]}
    gateway = start(
        engines={"lake": settings(lake), "annex": other},
        sources={"etl": source | {"namespace": "hive://hms:9083"}},
    )
    gateway.admin.sync()

    def places(checked):
        return {each["place"].partition(".")[0] for each in checked["untraced"] if each["place"]}

    checked = check(gateway.analyst, CUSTOMERS, "DROP")
    assert places(checked) == set(shown)
    assert checked["doubts"][-1].endswith(": 10, first at classnames.sql, line 1.")
    assert places(check(gateway.member, CUSTOMERS, "DROP")) == {*hidden, *shown}


@only_on("sqlite")
def test_a_table_that_broke_since_the_sync_is_warned_of_only_for_a_match_that_the_caller_sees(
    start, lake, monkeypatch
):
    monkeypatch.setattr(documents, "PROBED_TABLES", 1)
    gateway = start(policy={"visibility_ttl_seconds": 0})
    gateway.admin.sync()
    gateway.admin.mutate("addTags", f"{CUSTOMERS}.ssn", tags=["secret"])
    gateway.admin.mutate("addTags", f"{CUSTOMERS}.Email", tags=["contact"])
    next((lake / "curated/customers").glob("_delta_log/*.json")).write_text("{")
    analyst, warned = gateway.analyst, [{"code": "COLUMNS_UNAVAILABLE", "names": [CUSTOMERS]}]

    nothing = analyst.ask(WARNED, text="zebra")
    assert analyst.ask(WARNED, text="ssn") == nothing
    assert analyst.ask(WARNED, text="", filter={"tags": ["secret"]}) == nothing
    tags = '{ tags(nameContains: "secret") { totalIsExact warnings { code } } }'
    assert analyst.ask(tags) == {"totalIsExact": True, "warnings": []}
    assert analyst.ask(WARNED, text="zebra") == nothing
    for client, text in [(analyst, "email"), (analyst, "city"), (gateway.member, "ssn")]:
        assert client.ask(WARNED, text=text)["warnings"] == warned
    assert analyst.ask(WARNED, text="", filter={"tags": ["contact"]})["warnings"] == warned
