import codecs
import random
import re

import pytest

from lakegraph.sources.informatica.source import INFORMATICA
from tests.sources.powercenter_xml import (
    connect,
    copying,
    export,
    instance,
    listed,
    mapping,
    on,
    ports,
    reads,
    session,
    source,
    step,
    tag,
    target,
    task,
    workflow,
    writes,
)
from tests.sources.reading import Reading, links, strings_in

TABLES = (source("ORDERS", "ID CUST TOTAL"), source("PEOPLE", "ID NAME"), target("A"), target("B"))
ORDERS, PEOPLE = reads("ORDERS", "ID CUST TOTAL"), reads("PEOPLE", "ID NAME", "SQP")
CONNECTIONS = {
    "SHOP": {"namespace": "oracle://shop"},
    "$Target": {"namespace": "oracle://shop"},
    "DW": {"namespace": "postgres://dw", "database": "dw"},
}
CLEAN = copying("GRÖSSEN", "SIZES", "ID MASS")
AS_SAVED = {
    "BOM and CRLF": codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "Latin-1": CLEAN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "lower case": re.sub(r"</?[A-Z]+|\w+ =|Source \w+", lambda m: m[0].lower(), CLEAN).encode(),
    "comments": CLEAN.replace("<CONNECTOR", "<!-- <CONNECTOR/> --><CONNECTOR").encode(),
}
LOOKUP = {"lookup_table_name": "PEOPLE", "lookup_condition": "ID = WANTED"}


@pytest.fixture
def read(tmp_path):
    def read(*texts, **settings):
        for number, text in enumerate(texts):
            data = text.encode() if isinstance(text, str) else text
            (tmp_path / f"{number}.XML").write_bytes(data)
        return Reading(INFORMATICA, tmp_path, **{"connections": CONNECTIONS} | settings)

    return read


@pytest.fixture
def trace(read):
    return lambda *parts, also=(), **said: read(export(*TABLES, *also, mapping(*parts)), **said)


def lineage(reading):
    """By `origin>target`. What is incomplete ends in `?`."""
    return {
        ">".join(ends).upper(): " ".join(
            [*sorted(links(each) if each else ()), *([] if each and each.is_complete else "?")]
        ).upper()
        for ends, each in reading.transfers.items()
    }


def said(reading):
    return " ".join(each.cause for each in reading.problems)


def computed(name, expression, kind="OUTPUT"):
    return ports(name, kind, expression=expression)


@pytest.mark.parametrize("saved", [CLEAN.encode(), *AS_SAVED.values()], ids=["clean", *AS_SAVED])
def test_a_session_is_a_job_of_its_workflow_however_it_was_saved(read, saved):
    reading = read(saved)

    assert (lineage(reading), said(reading)) == ({"GRÖSSEN>DW.PUBLIC.SIZES": "ID>ID MASS>MASS"}, "")
    assert list(reading.defined) == ["s_SIZES"]
    assert reading.defined["s_SIZES"].name.flow == reading.flows["wf_SIZES"].name


def test_a_source_feeds_only_the_targets_that_it_reaches(trace):
    reading = trace(ORDERS, PEOPLE, writes("SQ", "A", "ID"), writes("SQP", "B", "NAME>WHO"))

    assert lineage(reading) == {"ORDERS>A": "ID>ID", "PEOPLE>B": "NAME>WHO"}
    assert (list(reading.defined), reading.flows) == (["m_load"], {})


@pytest.mark.parametrize(
    ("expression", "direct", "indirect"),
    [
        ("RUNNING -- ID\n|| 'CUST' // ID", "TOTAL", ""),
        ("IIF(NOT (cust > 1 AND TRUE), Total, 1.5e3)", "TOTAL", "CUST"),
        ("DECODE(ID, CUST, 'a,(', TOTAL)", "TOTAL", "CUST ID"),
        ("SUM(TOTAL, ID > $$LEAST) + :UDF.tidy(CUST) + SYSDATE", "CUST TOTAL", "ID"),
    ],
)
def test_an_expression_links_the_ports_that_it_names(trace, expression, direct, indirect):
    running = computed("RUNNING", "RUNNING + TOTAL", "LOCAL VARIABLE")
    own = step("X", "Expression", ports("ID CUST TOTAL"), running, computed("OUT", expression))
    reading = trace(ORDERS, own, connect("SQ", "X", "ID CUST TOTAL"), writes("X", "A", "OUT"))

    (columns,) = reading.transfers.values()
    found = [
        " ".join(sorted(e.column[0] for e in columns.links if e.to and e.is_indirect is flag))
        for flag in (False, True)
    ]
    assert (found, columns.is_complete) == ([direct, indirect], True)


@pytest.mark.parametrize(
    "own",
    [
        step("X", "Filter", ports("ID CUST"), filter_condition="CUST > 0"),
        step(
            "X",
            "Update Strategy",
            ports("ID CUST"),
            update_strategy_expression="IIF(CUST,DD_UPDATE)",
        ),
        step("X", "Sorter", ports("ID"), ports("CUST", issortkey="YES")),
        step("X", "Aggregator", ports("ID"), ports("CUST", expressiontype="GROUPBY")),
        step("X", "Rank", ports("ID"), ports("CUST", expressiontype="RANKPORT")),
        step("X", "Expression", ports("ID CUST"), computed("V", "IIF(CUST < 0, ABORT('no'))")),
    ],
    ids=["filter", "update strategy", "sorter", "aggregator", "rank", "abort"],
)
def test_what_chooses_rows_bears_on_the_whole_target(trace, own):
    # CUST also goes to B, so it is not merely a column that is read and goes nowhere.
    ends = writes("X", "A", "ID"), writes("SQ", "B", "CUST")
    reading = trace(ORDERS, own, connect("SQ", "X", "ID CUST"), *ends)

    assert lineage(reading) == {"ORDERS>A": "CUST>* ID>ID", "ORDERS>B": "CUST>CUST"}


def test_a_router_restricts_each_group_by_its_own_condition(trace):
    groups = [
        tag("GROUP", name="BIG", type="OUTPUT", expression="TOTAL > 9"),
        tag("GROUP", name="OURS", type="OUTPUT", expression="CUST = 1"),
        tag("GROUP", name="REST", type="OUTPUT/DEFAULT"),
        ports("ID1", "OUTPUT", group="BIG", ref_field="ID"),
        ports("ID3", "OUTPUT", group="REST", ref_field="ID"),
    ]
    router = step("R", "Router", ports("ID CUST TOTAL", "INPUT"), *groups)
    ends = writes("R", "A", "ID1>ID"), writes("R", "B", "ID3>ID")

    assert lineage(trace(ORDERS, router, connect("SQ", "R", "ID CUST TOTAL"), *ends)) == {
        "ORDERS>A": "ID>ID TOTAL>*",
        "ORDERS>B": "CUST>* ID>ID TOTAL>*",
    }


def test_a_joiner_and_a_union_take_from_both_sides(trace):
    joiner = step("J", "Joiner", ports("CUST PID NAME"), join_condition="PID = CUST")
    sides = ports("K1", "INPUT", group="L"), ports("K2", "INPUT", group="R"), ports("K", "OUTPUT")
    union = step("U", "Custom Transformation", *sides, template="Union Transformation")
    into = [connect("SQ", "J", "CUST"), connect("SQP", "J", "ID>PID NAME")]
    into += [connect("SQ", "U", "ID>K1"), connect("SQP", "U", "ID>K2")]
    ends = writes("J", "A", "NAME"), writes("U", "B", "K")

    assert lineage(trace(ORDERS, PEOPLE, joiner, union, *into, *ends)) == {
        "ORDERS>A": "CUST>*",
        "PEOPLE>A": "ID>* NAME>NAME",
        "ORDERS>B": "ID>K",
        "PEOPLE>B": "ID>K",
    }


def test_a_normalizer_gathers_occurrences_and_a_sequence_reads_nothing(trace):
    inputs = ports("V_in1 V_in2", "INPUT", ref_source_field="V")
    key = ports("GK_V", "GENERATED KEY/OUTPUT", ref_source_field="V")
    normalizer = step("N", "Normalizer", inputs, ports("V", "OUTPUT", ref_source_field="V"), key)
    sequence = step("S", "Sequence", ports("NEXTVAL", "OUTPUT")) + connect("S", "A", "NEXTVAL>K")
    into = connect("SQ", "N", "ID>V_in1 TOTAL>V_in2")
    reading = trace(ORDERS, normalizer, sequence, into, writes("N", "A", "V GK_V"))

    assert (lineage(reading), said(reading)) == ({"ORDERS>A": "ID>V TOTAL>V"}, "")


def test_a_lookup_is_read_whether_it_is_connected_or_called(trace):
    fields = ports("WANTED", "INPUT"), ports("ID AGE", "LOOKUP/OUTPUT")
    connected = step("L", "Lookup Procedure", *fields, ports("NAME", "LOOKUP/OUTPUT"), **LOOKUP)
    override = {"lookup_sql_override": "SELECT nick AS NAME, id FROM aliases WHERE live = 1 --"}
    returned = ports("NAME", "LOOKUP/RETURN/OUTPUT")
    called = step("Find", "Lookup Procedure", *fields, returned, **LOOKUP, **override)
    caller = step("X", "Expression", ports("ID"), computed("WHO", ":lkp.FIND(ID)"))
    into = connect("SQ", "L", "CUST>WANTED"), connect("SQ", "X", "ID")
    ends = writes("L", "A", "NAME"), writes("X", "B", "WHO")

    assert lineage(trace(ORDERS, connected, called, caller, *into, *ends)) == {
        "ORDERS>A": "CUST>*",
        "PEOPLE>A": "ID>* NAME>NAME",
        "ORDERS>B": "ID>WHO",
        "ALIASES>B": "ID>* LIVE>* NICK>WHO",
    }


def test_shortcuts_lead_to_mapplets_and_reusable_steps_in_another_file(read):
    tidy = tag("TRANSFORMATION", ports("V", "INPUT"), computed("W", "TRIM(V)"), name="TIDY")
    face = [
        ports("I", mappletgroup="IN", ref_field="V"),
        ports("O", mappletgroup="OUT", ref_field="W"),
    ]
    inside = [step("IN", "Input Transformation"), step("OUT", "Output Transformation")]
    inside += [instance("T", "Expression", of="TIDY", reusable="YES")]
    inside += [connect("IN", "T", "V"), connect("T", "OUT", "W"), tag("TRANSFORMATION", *face)]
    shortcuts = [
        tag("SHORTCUT", name=f"sc_{name}", refobjectname=name, foldername="COMMON", objecttype=kind)
        for name, kind in (("CLEAN", "MAPPLET"), ("FACTS", "TARGET"))
    ]
    uses = [instance(name, "Mapplet", of="sc_CLEAN") for name in ("M1", "M2")]
    uses += [connect("SQ", "M1", "ID>I"), connect("SQ", "M2", "CUST>I")]
    uses += [writes("M1", "sc_FACTS", "O>ONE"), connect("M2", "sc_FACTS", "O>TWO")]
    own = export(*TABLES, *shortcuts, mapping(ORDERS, *uses))

    alone = read(own)
    assert lineage(alone) == {"ORDERS>FACTS": "CUST>* ID>* ?"}
    assert "M1 is defined in none of the files" in said(alone)
    whole = read(own, export(shared=[tidy, tag("MAPPLET", *inside, name="CLEAN")]))
    assert lineage(whole) == {"ORDERS>FACTS": "CUST>TWO ID>ONE"}


@pytest.mark.parametrize(
    "own",
    [
        step("X", "Custom Transformation", ports("ID"), ports("OUT", "OUTPUT"), template="Java"),
        step("X", "Expression", ports("ID"), computed("OUT", ":SP.rate(1)")),
        step("X", "Expression", ports("ID"), computed("OUT", "NOBODY + 1")),
        step("X", "Expression", ports("ID"), computed("OUT", "(" * 5_000)),
        step("X", "Expression", ports("ID"), computed("OUT", "$$RULE"))
        + tag("MAPPINGVARIABLE", name="$$RULE", isexpressionvariable="YES"),
    ],
    ids=["java", "procedure", "no such port", "unclosed", "expression variable"],
)
def test_what_is_not_understood_is_reported_and_never_guessed(trace, own):
    reading = trace(ORDERS, own, connect("SQ", "X", "ID"), writes("X", "A", "ID OUT"))

    assert lineage(reading) == {"ORDERS>A": "ID>ID ?"}
    assert [(each.is_minor, each.about[0].id) for each in reading.problems] == [(True, "m_load")]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT p.id, o.id FROM orders o JOIN people p ON o.cust = p.id WHERE '$$DAY' > 0;",
            {"ORDERS>A": "CUST>* ID>TOTAL", "PEOPLE>A": "ID>* ID>ID"},
        ),
        (
            "SELECT o.id, 0 FROM orders o, people p WHERE {orders o JOIN people p ON o.id = p.id}",
            {"ORDERS>A": "ID>* ID>ID", "PEOPLE>A": "ID>*"},
        ),
        ("SELECT id, cust, total FROM orders", {"ORDERS>A": "CUST>* ID>* TOTAL>* ?"}),
        ("SELECT $$HINT id, $$X FROM orders $$MORE", {"ORDERS>A": "ID>ID ?"}),
        ("SELECT id, total FROM $$OWNER.orders", {}),
        ("SELECT 'hunter2' FROM (", {}),
    ],
    ids=["same names", "braces", "too many", "unbound clauses", "unbound owner", "broken"],
)
def test_an_override_feeds_the_connected_ports_in_their_order(trace, sql, expected):
    reading = trace(reads("ORDERS", "ID CUST TOTAL", sql_query=sql), writes("SQ", "A", "TOTAL ID"))

    assert lineage(reading) == expected
    assert bool(reading.problems) == (len(expected) < 2)
    assert "hunter2" not in said(reading)


def test_a_qualifiers_join_and_filter_are_indirect(trace):
    join = "{ ORDERS LEFT OUTER JOIN PEOPLE ON ORDERS.CUST = PEOPLE.ID }"
    orders = reads("ORDERS", "ID NAME", user_defined_join=join, source_filter="TOTAL > $$LEAST")
    people = instance("PEOPLE", "Source Definition") + connect("PEOPLE", "SQ", "NAME")
    least = tag("MAPPINGVARIABLE", name="$$LEAST", datatype="decimal")

    assert lineage(trace(orders, people, least, writes("SQ", "A", "ID NAME"))) == {
        "ORDERS>A": "CUST>* ID>ID TOTAL>*",
        "PEOPLE>A": "ID>* NAME>NAME",
    }


def test_sql_around_a_load_lists_a_table_that_it_names_and_that_gives_no_edge(trace):
    sql = "ALTER TABLE a ADD FOREIGN KEY (id) REFERENCES shop.people (id)"
    job = trace(ORDERS, writes("SQ", "A", "ID", post_sql=sql)).defined["m_load"]

    assert [each.tables for each in job.untraced] == [{("shop", "people")}]


def test_sql_around_a_load_has_its_own_edges_and_a_cleared_table_has_none(trace):
    around = {"pre_sql": "DELETE FROM scratch", "post_sql": "INSERT INTO log (n) SELECT id FROM a"}
    reading = trace(ORDERS, writes("SQ", "A", "ID", **around))

    assert lineage(reading) == {"ORDERS>A": "ID>ID", "A>LOG": "ID>N"}
    assert [each.name for each in reading.defined["m_load"].unfed] == ["scratch"]
    assert lineage(trace(ORDERS, writes("SQ", "A", "ID", post_sql="CALL fix()"))) == {
        "ORDERS>A": "ID>ID ?"
    }


def test_a_session_and_its_instance_override_connections_names_and_sql(trace):
    lookup = ports("WANTED", "INPUT"), ports("ID NAME", "LOOKUP/OUTPUT")
    parts = [ORDERS, step("L", "Lookup Procedure", *lookup, **LOOKUP), writes("L", "A", "NAME")]
    own = [on("SQ", "SHOP"), on("ORDERS", owner_name="$ParamOwner"), on("L", "$Target")]
    own += [on("A", "$DBConnection_Out", table_name_prefix="mart", target_table_name="FACTS")]
    later = task("s_load", on("SQ", sql_query="SELECT k FROM late"), reusable="YES")
    every = tag("SCHEDULER", tag("SCHEDULEINFO", tag("RECURRING", days="0", hours="12")))
    worklet = tag("WORKLET", later, task("s_load", isenabled="NO"), name="wl")
    flow = workflow(every, task("s_load"), worklet, task("wl", kind="Worklet"))
    parameters = {"$ParamOwner": "app", "$dbconnection_out": "DW"}
    reading = trace(
        *parts, connect("SQ", "L", "CUST>WANTED"), also=[session(*own), flow], parameters=parameters
    )

    inputs = {
        job.name.id: {e.name for e in job.inputs}
        for job in reading.records
        if hasattr(job, "inputs")
    }
    assert inputs == {
        "s_load": {"app.ORDERS", "dw.public.PEOPLE"},
        "wl.s_load": {"late", "dw.public.PEOPLE"},
    }
    assert {to for _, to in reading.transfers} == {"dw.mart.FACTS"}
    assert (reading.flows["wf_nightly"].schedule, said(reading)) == ("every 12 hours", "")


def test_what_is_not_resolved_merges_with_nothing_else(read):
    def ends(*overrides, **settings):
        reading = read(copying("orders", "A", "ID", *overrides), **settings)
        ((origin, target, _),) = reading.defined["s_A"].transfers
        return " ".join((*origin, *target)), said(reading)

    names, warnings = ends(on("A", "$DBConnection_X"), connections={})
    assert names == "informatica://SHOP ORDERS informatica://$DBConnection_X.SALES.wf_A A"
    assert 'Set connections."SHOP".namespace' in warnings

    file = on("A", "files", output_file_directory="$ParamRoot\\out\\", output_filename="a.csv")
    names, warnings = ends(file)
    assert names.endswith("informatica://REPO.definitions SALES.targets.A")
    assert "$ParamRoot has no value" in warnings
    bound = {
        "parameters": {"$ParamRoot": "/data"},
        "connections": {"files": {"namespace": "file://etl"}},
    }
    assert ends(file, **bound)[0].endswith("file://etl /data/out/a.csv")


def test_a_bad_file_is_named_with_its_line_and_the_others_load(read):
    entity = '<!DOCTYPE a [\n<!ENTITY x "y">]><POWERMART>&x;</POWERMART>'
    looped = tag("MAPPLET", instance("M", "Mapplet"), instance("N", "Mapplet", of="M"), name="M")
    worklet = tag("WORKLET", task("wl", kind="Worklet"), name="wl")
    loops = export(
        looped, mapping(instance("M", "Mapplet")), worklet, workflow(task("wl", kind="Worklet"))
    )
    reading = read(CLEAN, "<POWERMART>\n\n<A></B>", entity, "<html/>", loops)

    places = [(each.place.rpartition("/")[2], each.is_minor) for each in reading.problems]
    assert places[:3] == [
        ("1.XML, line 3", False),
        ("2.XML, line 2", False),
        ("3.XML, line 1", True),
    ]
    assert ["form a loop" in each.cause for each in reading.problems[3:]] == [True, True]
    assert list(reading.defined) == ["s_SIZES"]


def test_changed_attributes_never_crash_the_reader(read):
    own = step("X", "Expression", ports("ID"), computed("V", "IIF(ID, :LKP.L(ID), 'a')"))
    lookup = step("L", "Lookup Procedure", ports("ID", "LOOKUP/RETURN/OUTPUT"), **LOOKUP)
    parts = [reads("ORDERS", "ID", source_filter="ID > $$A"), own, lookup, connect("SQ", "X", "ID")]
    run = session(on("SQ", "SHOP"), on("A", "$Target"), listed("ATTRIBUTE", a="b"))
    whole = export(*TABLES, mapping(*parts, writes("X", "A", "V")), workflow(run, task("s_load")))
    pieces, chance = whole.split('"'), random.Random(7)
    values = [*pieces[7::2], "", " ", "$$", "{", "'", ".", "Mapplet", "Router", "x" * 3_000]
    for _ in range(200):
        changed = list(pieces)
        for _ in range(4):
            changed[chance.randrange(7, len(pieces), 2)] = chance.choice(values)
        reading = read('"'.join(changed))
        assert reading.snapshots
        assert "lakegraph_unbound" not in " ".join(strings_in(list(reading.transfers)))


def test_real_exports_give_the_edges_that_their_text_has(corpus):
    comptime = Reading(INFORMATICA, corpus / "informatica/powercenter_comptime.xml")
    calendar = Reading(INFORMATICA, corpus / "informatica/powercenter_pay_calendar.xml")

    assert (len(comptime.defined), len(calendar.defined)) == (3, 4)
    assert all(each.is_minor for each in (*comptime.problems, *calendar.problems))
    found, file = lineage(comptime), "COMP_TIME.SOURCES.U0287D01"
    assert len(found) == 7
    assert found[f"{file}>COUNTER_TBL"] == "SSN>* SSN>COUNTER_VALUE"
    assert found["PAY_PERIOD>$PMTARGETFILEDIR/COMP_TIME_DATE_FILE.TXT"] == (
        "CURR_PP_FLAG>* PP_END_YEAR>PAY_PERIOD PP_NUM>PAY_PERIOD"
    )
    assert {"PP_NUM>PP_YEAR_NUM", "CURR_PP_FLAG>*"} < set(
        found["PAY_PERIOD>COMP_TIME_DAILY_TBL"].split()
    )
    assert set(lineage(calendar)) == {
        "PAY_PERIOD>PAY_PERIOD",
        "PAY_PERIOD>$PMTARGETFILEDIR/PAY_PERIOD_MESSAGE_FILE.TXT",
        "PAY_PERIOD>$PMTARGETFILEDIR/PAY_PERIOD_VERIFY_FILE.TXT",
    }
