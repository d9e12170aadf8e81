"""Columns through a pipeline of steps."""

import pytest

from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Confidence
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.embedded_sql import effects_of
from lakegraph.sources.pipelines import Pipeline, Port
from lakegraph.sources.records import ReportedName
from tests.sources.reading import links


def table(name):
    return ReportedName("mysql", name)


def reading(pipeline, name, *columns, **options):
    ports = {Port(name, column): column for column in columns}
    pipeline.read(name, table(name), ports, **options)
    return list(ports)


def selecting(pipeline, sql, *columns):
    effects = effects_of(sql, Database.on_host("mysql", None), ReadContext(Limits()))
    ports = {Port("query", column): column for column in columns}
    pipeline.select("query", effects.selections[0], ports)
    return list(ports)


def lineage(pipeline):
    return {
        f"{origin.name}>{target.name}": columns and (links(columns), columns.is_complete)
        for origin, target, columns in pipeline.traced().transfers
    }


def test_a_condition_on_the_way_makes_a_link_indirect():
    pipeline = Pipeline()
    price, kind, _ = reading(pipeline, "orders", "price", "kind", "note")
    pipeline.link(price, Port("choose", "net"))
    pipeline.link(kind, Port("choose", "net"), is_indirect=True)
    pipeline.link(Port("choose", "net"), Port("round", "net"))
    pipeline.write("out", table("sales"), {"net": Port("round", "net"), "at": Port("round", "now")})

    [transfer] = pipeline.traced().transfers
    assert transfer.columns.links == {(("price",), ("net",), False), (("kind",), ("net",), True)}
    assert transfer.columns[1:3] == (True, Confidence.DECLARED)


def test_a_filter_bears_only_on_the_targets_after_it():
    pipeline = Pipeline()
    key, state = reading(pipeline, "orders", "id", "state")
    pipeline.restrict("filter", state)
    pipeline.follow("filter", "some")
    pipeline.write("some", table("open"), {"id": key})
    pipeline.write("all", table("copy"), {"id": key})

    assert lineage(pipeline) == {
        "orders>open": ({"id>id", "state>*"}, True),
        "orders>copy": ({"id>id"}, True),
    }


def test_a_needed_column_bears_on_the_whole_only_if_it_goes_nowhere():
    pipeline = Pipeline()
    a, b, _ = reading(pipeline, "t", "a", "b", "c", needs_all=True)
    pipeline.write(1, table("x"), {"a": a})
    pipeline.write(2, table("y"), {"b": b})

    assert lineage(pipeline) == {"t>x": ({"a>a", "c>*"}, True), "t>y": ({"b>b", "c>*"}, True)}


def test_an_opaque_step_makes_only_the_tables_before_it_incomplete():
    pipeline = Pipeline()
    [a], [b], _ = (reading(pipeline, name, "id") for name in "abc")
    pipeline.mark_opaque("script")
    for before, after in [("a", "script"), ("c", "script"), ("script", "out")]:
        pipeline.follow(before, after)
    pipeline.write("out", table("x"), {"a": a, "b": b})

    assert lineage(pipeline) == {"a>x": ({"id>a"}, False), "b>x": ({"id>b"}, True), "c>x": None}


def test_an_unknown_source_feeds_nothing_and_leaves_its_targets_incomplete():
    pipeline = Pipeline()
    [key] = reading(pipeline, "t", "id")
    pipeline.read_unknown("procedure")
    pipeline.write(1, table("both"), {"id": key, "n": Port("procedure", "n")})
    pipeline.write(2, table("alone"), {"n": Port("procedure", "n")})

    assert lineage(pipeline) == {"t>both": ({"id>id"}, False)}
    assert pipeline.traced().unfed == {table("alone")}


def test_a_querys_columns_reach_ports_in_any_case():
    pipeline = Pipeline()
    [total] = selecting(pipeline, "SELECT a + b AS total, c FROM t WHERE d > 0", "TOTAL")
    pipeline.write("out", table("x"), {"sum": total})

    assert lineage(pipeline) == {"t>x": ({"a>sum", "b>sum", "c>*", "d>*"}, True)}
    assert pipeline.traced().transfers[0].columns.confidence is Confidence.PARSED


@pytest.mark.parametrize("sql", ["SELECT * FROM t", "SELECT b FROM t", "SELECT a, b AS a FROM t"])
def test_a_port_that_is_not_plainly_one_of_the_querys_columns_is_incomplete(sql):
    pipeline = Pipeline()
    [a] = selecting(pipeline, sql, "a")
    pipeline.write("out", table("x"), {"a": a})

    [transfer] = pipeline.traced().transfers
    assert not (transfer.columns and transfer.columns.is_complete)


def test_a_name_that_cannot_be_kept_leaves_the_rest_incomplete():
    pipeline = Pipeline()
    a, nameless = reading(pipeline, "t", "a", "")
    pipeline.write("out", table("x"), {"a": a, "b": nameless})

    assert lineage(pipeline) == {"t>x": ({"a>a"}, False)}


def test_thousands_of_diamonds_in_a_cycle_are_traced():
    pipeline = Pipeline()
    [first] = [last] = reading(pipeline, "t", "a")
    for step in range(3_000):
        for side in ("left", "right"):
            pipeline.link(last, Port((step, side), "a"))
            pipeline.link(Port((step, side), "a"), Port(step, "a"))
        last = Port(step, "a")
    pipeline.link(last, first)
    pipeline.write("out", table("x"), {"b": last})

    assert lineage(pipeline) == {"t>x": ({"a>b"}, True)}
