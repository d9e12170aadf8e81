"""What a run tells beyond its state, who is told, and the list of all runs."""

import pytest

from lakegraph.lineage import run_list
from tests.harness.events import at, dataset, event, jobs, outside
from tests.harness.gateway import names, only_error
from tests.harness.stores import only_on

RUNS = """query($states: [RunState!], $since: DateTime, $until: DateTime, $flow: Ref,
        $platforms: [String!], $first: Int, $after: String) {
    runs(states: $states, since: $since, until: $until, flow: $flow, platforms: $platforms,
        first: $first, after: $after) {
        totalCount nodes { runId } pageInfo { hasNextPage endCursor } } }"""
ERRORS = "{ runs { nodes { errorMessage } } }"


def with_facets(sent, **facets):
    sent["run"]["facets"] |= facets
    return sent


def failed(name, message, inputs=(), outputs=(), **options):
    sent = event(name, inputs, outputs, kind="FAIL", **options)
    return with_facets(sent, errorMessage={"message": message, "stackTrace": "at secret.Frame"})


def counted(name, holder, facet, **counts):
    return dataset(name) | {holder: {facet: counts}}


def tags(*listed):
    return {"tags": [dict(zip(("key", "value", "field"), each, strict=False)) for each in listed]}


@pytest.mark.parametrize("step", [1, -1])
def test_a_runs_facets_add_up_in_any_order(gateway, step):
    read = counted("raw.orders", "inputFacets", "dataQualityMetrics", rowCount=10, bytes=100)
    written = [
        counted("curated.orders", "outputFacets", "outputStatistics", rowCount=rows, size=2**40)
        for rows in (4, 9)
    ]
    start = event("load", [read], written[:1], 1, "START", run="r", parent="dag")
    nominal = {"nominalStartTime": at(0), "nominalEndTime": "not a time"}
    events = [
        event("dag", run="p", kind="START"),
        with_facets(start, nominalTime=nominal, tags=tags(("team", "sales"), ("retry", "true"))),
        failed("load", "Out of memory", [], written[1:], hour=1.5, run="r"),
    ]
    for each in events[::step]:
        gateway.admin.post(each)
    sides = "dataset { qualifiedName } rowCount byteCount"
    query = f"""{{ runs(first: 1) {{ nodes {{ job {{ name }} errorMessage durationSeconds tags
        nominalStartTime nominalEndTime parent {{ runId job {{ __typename name }} }}
        inputs {{ {sides} }} outputs {{ {sides} }} }} }} }}"""

    (run,) = gateway.admin.ask(query)["nodes"]
    assert run == {
        "job": {"name": "load"},
        "errorMessage": "Out of memory",
        "durationSeconds": 1800,
        "tags": ["retry", "team:sales"],
        "nominalStartTime": at(0),
        "nominalEndTime": None,
        "parent": {"runId": "p", "job": {"__typename": "DataFlow", "name": "dag"}},
        "inputs": [
            {"dataset": {"qualifiedName": "lake.raw.orders"}, "rowCount": 10, "byteCount": 100}
        ],
        "outputs": [
            {"dataset": {"qualifiedName": "lake.curated.orders"}, "rowCount": 9, "byteCount": 2**40}
        ],
    }


@only_on("sqlite")
def test_the_tags_facet_tags_jobs_datasets_and_columns(gateway):
    facet = tags(("tier", "gold"), ("contact", "true", "Email"), ("legacy", "false"), ("\n", "x"))
    output = dataset("curated.customers", tags=facet)
    gateway.admin.post(event("j", [], [output], tags=tags(("team", "sales"))))

    assert gateway.member.tags("lake.curated.customers") == ["tier:gold"]
    assert gateway.member.tags("lake.curated.customers.Email") == ["contact"]
    assert jobs(gateway.member, "tags { name }")["j"]["tags"] == [{"name": "team:sales"}]


@only_on("sqlite")
def test_counts_are_for_owners_and_stewards_who_see_what_they_tell_of(gateway):
    outputs = [
        counted(name, "outputFacets", "outputStatistics", rowCount=7)
        for name in ("marts.revenue", outside("db.s.copy"))
    ]
    gateway.admin.post(event("j", ["raw.orders"], outputs))
    gateway.admin.mutate("addOwners", "lake.marts", owners=[{"kind": "USER", "name": "pat"}])

    def counts(client):
        (run,) = client.ask("{ runs { nodes { outputs { rowCount } } } }")["nodes"]
        return names({"nodes": run["outputs"]}, "rowCount")

    assert counts(gateway.user("sam", "steward")) == [7, 7]
    assert counts(gateway.user("pat")) == [None, 7]
    assert counts(gateway.user("analyst", "steward", groups=())) == [None, 7]
    assert counts(gateway.member) == [None, None]


@only_on("sqlite")
@pytest.mark.parametrize(
    ("inputs", "message", "is_shown"),
    [
        (["curated.orders"], "java.lang.Error in `curated`.`orders`", True),
        (["raw.orders"], "It broke", False),
        (["curated.customers"], "Cannot cast '078-05-1120'", False),
        ([], 'Access denied to "lake"."raw"."orders"', False),
    ],
)
def test_an_error_is_shown_only_to_those_who_read_all_that_it_can_quote(
    gateway, inputs, message, is_shown
):
    gateway.admin.sync()
    gateway.admin.post(failed("j", message, inputs, ["marts.revenue"]))

    assert names(gateway.member.ask(ERRORS), "errorMessage") == [message]
    reply = gateway.analyst.reply(ERRORS)
    assert reply["data"]["runs"]["nodes"] == [{"errorMessage": message if is_shown else None}]
    assert is_shown or only_error(reply)["code"] == "FORBIDDEN"
    gateway.admin.post(event("quiet", inputs, ["marts.revenue"], hour=-99, kind="FAIL"))
    runs = gateway.analyst.ask("{ runs { nodes { hasErrorMessage } } }")
    assert names(runs, "hasErrorMessage") == [True, False]


@pytest.mark.parametrize("few_jobs", [0, 200])
def test_runs_are_filtered_counted_and_paged_among_the_visible_jobs(gateway, monkeypatch, few_jobs):
    monkeypatch.setattr(run_list, "FEW_JOBS", few_jobs)
    spark = {"jobType": {"integration": "SPARK"}}
    gateway.admin.post(
        event("dag", hour=0, run="d"),
        event("a", [], ["marts.revenue"], 1, run="a1", parent="dag"),
        event("a", [], ["marts.revenue"], 2, "FAIL", run="a2", parent="dag"),
        event("b", [], ["curated.orders"], 2, "START", run="b1", **spark),
        event("hidden", [], ["raw.orders"], 3, "FAIL", run="h1"),
    )
    analyst, flow = gateway.analyst, jobs(gateway.admin, "flow { id }")["a"]["flow"]

    def listed(**given):
        page = analyst.ask(RUNS, **given)
        assert page["totalCount"] == len(page["nodes"])
        return names(page, "runId")

    assert listed() == ["b1", "a2", "a1", "d"]
    assert listed(states=["FAILED", "RUNNING"]) == ["b1", "a2"]
    assert listed(since=at(1), until=at(2)) == ["a1"]
    assert listed(flow=flow) == ["a2", "a1", "d"]
    assert listed(platforms=["Spark"]) == ["b1"]
    assert listed(states=[]) == listed(platforms=["flink"]) == []
    after, paged = None, []
    for _ in range(4):
        page = analyst.ask(RUNS, first=1, after=after)
        after, paged = page["pageInfo"]["endCursor"], paged + names(page, "runId")
    assert (paged, page["pageInfo"]["hasNextPage"], page["totalCount"]) == (listed(), False, 4)
    assert analyst.error(RUNS, flow={"name": "lake.marts.revenue"})["code"] == "BAD_INPUT"
