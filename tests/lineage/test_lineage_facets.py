"""What Trino's listener reports of columns, and OpenLineage's `lineage` facet."""

from lakegraph.sql.syntax import marked_as_own
from tests.harness.columns import fed, impact, mappings
from tests.harness.events import arrows, at, dataset, event, job, jobs, outside
from tests.harness.stores import only_on

QUERY_ID = "20260301_100000_00001_abcde"
LOADS, DOCKS, COPY = (
    dataset(name, "trino://coordinator:8080")
    for name in ("sea.yard.loads", "sea.yard.docks", "sea.port.copy")
)
A, B, C, D, E = (outside(name) for name in "abcde")


def ref(name):
    return {"name": f"postgres.{name}"}


def listened(name, query, **facets):
    """As the listener sends it, with every scanned column in `dataset`."""
    scanned = [(LOADS, column, None) for column in ("remark", "state", "dock")]
    output = fed(COPY, (LOADS, "remark", "remark"), *scanned, (DOCKS, "id", None))
    return event(name, [LOADS, DOCKS], [output], sql={"query": query}, **facets)


def named(it, **more):
    return {"namespace": it["namespace"], "name": it["name"], "type": "DATASET", **more}


def with_lineage(*entries, inputs=(), outputs=()):
    return event("j", inputs, outputs, lineage={"entries": entries})


def declaration(hour, **facet):
    return {"eventTime": at(hour), "dataset": outside("c", lineage=facet)}


def test_only_the_filters_of_a_trino_query_reach_the_whole_target(gateway):
    query = """INSERT INTO sea.port.copy (remark) SELECT l.remark FROM sea.yard.loads l
        JOIN sea.yard.docks d ON l.dock = d.id WHERE l.state = 'in'"""
    gateway.admin.post(listened(QUERY_ID, query))
    member, loads = gateway.member, {"name": "sea.yard.loads"}

    assert impact(member, loads, "remark") == {"sea.port.copy": ["remark"]}
    assert [impact(member, loads, each, "whole") for each in ("remark", "state", "dock")] == [
        {"sea.port.copy": each} for each in (False, True, True)
    ]
    assert impact(member, {"name": "sea.yard.docks"}, "id", "whole") == {"sea.port.copy": True}


@only_on("sqlite")
def test_a_scanned_column_is_in_doubt_where_the_query_is_not_understood(gateway):
    job_type = {"integration": "TRINO", "jobType": "QUERY"}
    gateway.admin.post(listened("renamed", "EXECUTE nightly", jobType=job_type))

    reached = impact(gateway.member, {"name": "sea.yard.loads"}, "state", "certain")

    assert reached == {"sea.port.copy": False}


@only_on("sqlite")
def test_the_columns_that_a_trino_query_names_do_not_replace_a_tables_schema(gateway):
    def with_columns(*names):
        return LOADS | {"facets": {"schema": {"fields": [{"name": name} for name in names]}}}

    gateway.admin.post(
        event("spark", [], [with_columns("id", "state")]),
        event(QUERY_ID, [with_columns("id")], hour=1, sql={"query": "SELECT id FROM loads"}),
    )

    assert gateway.member.columns({"name": "sea.yard.loads"}) == ["id", "state"]


@only_on("sqlite")
def test_the_gateways_own_statements_are_no_jobs(gateway):
    gateway.admin.post(event(QUERY_ID, [LOADS], sql={"query": marked_as_own("SELECT 1 FROM t")}))

    assert jobs(gateway.admin) == {}


def test_a_jobs_lineage_facet_gives_only_the_pairs_that_it_names(gateway):
    fields = {"total": {"inputs": [named(A, field="amount")]}}
    gateway.admin.post(
        with_lineage(
            named(C, inputs=[named(A, field="state")], fields=fields),
            named(D, inputs=[named(B)]),
            named(E, inputs=[]),
            outputs=[fed(C, (B, "outranked", "total"))],
        )
    )
    member = gateway.member

    assert arrows(member, ref("c"), "direction: UPSTREAM") == ["a > j", "b > j", "j > c"]
    assert [list(impact(member, ref(each))) for each in "ab"] == [["c"], ["d"]]
    assert mappings(member, ref("a")) == ["a.amount > c.total", "a.state ~ c.*"]
    assert impact(member, ref("b"), "any", "certain") == {"d": False}


@only_on("sqlite")
def test_a_lineage_facet_is_followed_through_the_jobs_that_it_names(gateway):
    own, other = {"type": "JOB"}, {"type": "JOB", **job("extract")}
    gateway.admin.post(
        with_lineage(
            other | {"inputs": [named(A), own]},
            own | {"inputs": [other]},
            named(C, inputs=[own]),
            named(D, inputs=[named(B)]),
        )
    )

    assert [list(impact(gateway.member, ref(each))) for each in "ab"] == [["c"], ["d"]]


def test_a_datasets_latest_lineage_facet_gives_its_upstreams(gateway):
    admin, fields = gateway.admin, {"y": {"inputs": [named(B, field="x")]}}
    first = declaration(0, inputs=[named(A)])
    admin.post(first)
    assert arrows(admin, ref("c")) == ["a > c"]

    admin.post(declaration(1, fields=fields))
    admin.post(first, {"eventTime": at(2), "dataset": C})
    assert (arrows(admin, ref("c")), mappings(admin, ref("c"))) == (["b > c"], ["b.x > c.y"])

    admin.post(declaration(3, _deleted=True))
    assert arrows(admin, ref("c")) == []
