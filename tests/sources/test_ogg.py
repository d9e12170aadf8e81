import codecs
import random

import pytest

from lakegraph.model.entities import Field
from lakegraph.sources.ogg.source import OGG
from tests.sources.reading import Reading, links, strings_in

CLEAN = """REPLICAT rep1 -- für Kunden
USERID ogg, PASSWORD hunter2's
SOURCECATALOG pdb
MAP shop."Größen", TARGET dw.sizes,
  COLMAP (label = @STRCAT (name, '--; x', "Code"), at = @GETENV ("GGHEADER", "COMMITTIMESTAMP")),
  FILTER (ON UPDATE, @STREQ (region, 'EU') AND amount > 10);
"""
AS_SAVED = {
    "BOM and CRLF": codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "Latin-1": CLEAN.encode("latin-1"),
    "lower case": CLEAN.replace("MAP", "map").replace("TARGET", "target").encode(),
    "continued": CLEAN.replace(", TARGET ", ", &\nCOMMENT TARGET x.y\n TARGET &\n").encode(),
    "one line": CLEAN.replace(",\n ", "").replace(";\n", "; MAPEXCLUDE a.b").encode(),
}
POC2 = ("CUSTOMER", "CUSTOMER_ORDER", "ORDER_DETAIL", "ADDRESS", "DELIVERY")


@pytest.fixture
def read(tmp_path):
    """Each text is a file. `columns` are those known, by the last part of a table's name."""

    def read(*texts, columns=(), **settings):
        for number, text in enumerate(texts):
            data = text.encode() if isinstance(text, str) else text
            (tmp_path / f"{number}.prm").write_bytes(data)
        known = {table: [Field(c, None) for c in names.split()] for table, names in columns}
        return Reading(OGG, tmp_path, lambda it: known.get(it.name.split(".")[-1]), **settings)

    return read


def edges(reading):
    return sorted(f"{edge.origin.name} > {edge.target.name}" for edge in reading.edge_records)


def mapped(reading):
    (edge,) = reading.edge_records
    return links(edge.columns), edge.columns.is_complete


def causes(reading):
    return [(each.place.rpartition("/")[2], each.is_minor) for each in reading.problems]


@pytest.mark.parametrize("saved", [CLEAN.encode(), *AS_SAVED.values()], ids=["clean", *AS_SAVED])
def test_a_map_gives_its_edge_and_columns_however_it_was_saved(read, saved):
    reading = read(saved)

    assert (edges(reading), reading.problems) == (["PDB.SHOP.Größen > DW.SIZES"], [])
    assert mapped(reading) == ({"name>label", "Code>label", "region>*", "amount>*"}, True)
    assert "hunter2" not in str(list(strings_in(reading.items)))


def test_default_columns_are_mapped_only_where_both_sides_are_known(read):
    extract, replicat = (
        "TABLE a.t, COLSEXCEPT (ssn);",
        "MAP a.t TARGET b.u COLMAP (USEDEFAULTS, n = id);",
    )
    source, target = ("T", "id n ssn extra"), ("U", "ID N SSN")

    assert mapped(read(extract, replicat, columns=[source, target])) == ({"id>ID", "id>n"}, True)
    assert mapped(read(extract, replicat, columns=[source])) == ({"id>n"}, False)
    assert mapped(
        read(extract, "MAP a.t, TARGET b.u;", columns=[source], target_vendor="kafka")
    ) == (
        {"id>id", "n>n", "extra>extra"},
        True,
    )


@pytest.mark.parametrize(
    "texts",
    [
        ["MAP a.t, TARGET b.u, SQLEXEC (ID l, QUERY 'x', PARAMS (p = k)), COLMAP (v = l.v);"],
        ["TABLE a.t, TOKENS (k = ssn);", "MAP a.t, TARGET b.u, COLMAP (v = @TOKEN ('k'));"],
        ["COLMATCH PREFIX x_\nMAP a.t, TARGET b.u, COLMAP (v = 1);"],
        ["MAP a.t, TARGET b.u, COLMAP (#unknown ());"],
    ],
)
def test_columns_that_travel_some_other_way_leave_the_mapping_incomplete(read, texts):
    assert mapped(read(*texts)) == (set(), False)


def test_wildcards_match_what_is_captured_through_renames_and_exclusions(read):
    reading = read(
        "EXTRACT e1\nTABLE hr.emp;\nTABLE hr.tmp1;\nTABLE hr.old, TARGET hr.dept;\nTABLE fin.gl;",
        "EXTRACT pump\nTABLE hr.*;",
        "MAP hr.*, TARGET dw.hr_*;\nMAPEXCLUDE hr.tmp?\nMAP none.*, TARGET dw.*;",
    )

    assert edges(reading) == [
        "FIN.GL > E1.FIN.GL",
        "HR.EMP > DW.HR_EMP",
        "HR.OLD > DW.HR_DEPT",
        "HR.TMP1 > E1.HR.TMP1",
    ]
    assert causes(reading) == [("2.prm, line 3", True)]


def test_vendors_name_both_sides_as_other_tools_do(read):
    def names(**settings):
        (edge,) = read("MAP shop.orders, TARGET dw.Orders;", **settings).edge_records
        return [*edge.origin, *edge.target]

    assert names() == ["ogg://source", "SHOP.ORDERS", "ogg://target", "DW.ORDERS"]
    assert names(source_vendor="oracle", source_database="ORCL", target_vendor="mysql") == [
        *("oracle", "ORCL.SHOP.ORDERS", "mysql", "dw.Orders")
    ]
    assert names(target_namespace="kafka://b:9092", topic_template="cdc.${tableName}")[2:] == [
        *("kafka://b:9092", "cdc.ORDERS")
    ]
    same = read("MAP a.t, TARGET a.t;", source_vendor="oracle", target_vendor="oracle")
    assert (edges(same), causes(same)) == ([], [("0.prm, line 1", True)])
    with pytest.raises(ValueError, match="tableName"):
        names(topic_template="${opType}")


def test_includes_and_macros_are_put_in(read, tmp_path):
    library = """MACRO #audit BEGIN who = author END;
        MACRO #copy
        PARAMS (#table)
        BEGIN
        MAP a.#table, TARGET b.#table, COLMAP (#audit ());
        END;"""
    (tmp_path / "Library.MAC").write_text(library)

    reading = read("INCLUDE .\\dirprm\\library.mac\n#copy (t)\nOBEY /etc/passwd\n#other ()")

    assert (edges(reading), mapped(reading)) == (["A.T > B.T"], ({"author>who"}, True))
    assert sorted(causes(reading)) == [("0.prm, line 3", True), ("0.prm, line 4", True)]


@pytest.mark.parametrize(
    "broken",
    [
        "MAP a.x, TARGET b.x",
        "MAP a.x;",
        "MAP , TARGET b.x;",
        "MAP a.x, TARGET b.x, COLMAP (a = (b);",
        "MAP a.x, TARGET b.x, WHERE (a = 'hunter2);",
        "MAP a.b.c.d, TARGET b.x;",
        f"MAP a.x, TARGET b.x, FILTER {'(' * 5000}{')' * 5000};",
        "INCLUDE 0.prm",
        "MACRO #m BEGIN #m () #m () END;\n#m ()",
        "MACRO #m BEGIN",
    ],
    ids=lambda text: text[:40],
)
def test_a_malformed_file_is_named_with_its_line_and_the_others_load(read, broken):
    reading = read(f"REPLICAT r\n{broken}", "MAP a.t, TARGET b.t;")

    line = 2 + broken.count("\n")
    assert (edges(reading), causes(reading)) == (["A.T > B.T"], [(f"0.prm, line {line}", False)])
    assert "hunter2" not in str(reading.problems)


def test_no_damage_to_a_file_crashes_its_reading(read):
    chance = random.Random(7)
    pieces = [
        *"(),;&'\"#*?.=\n\0",
        "--",
        " TARGET ",
        "\nMAP ",
        "\nTABLE ",
        "MACRO #m BEGIN",
        "END;",
    ]
    loaded = 0
    for _ in range(500):
        text = f"{CLEAN}TABLE shop.*, TARGET x.*_y, COLS (a);\nSCHEMAEXCLUDE z"
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 6) :]
        reading = read(text, target_vendor=chance.choice(["kafka", "postgres"]))
        assert reading.edge_records or reading.problems
        loaded += bool(reading.edge_records)
    assert 100 < loaded < 500


def test_the_public_files_give_the_edges_that_their_text_has(corpus, read):
    def of(pattern):
        files = sorted((corpus / "goldengate").glob(pattern))
        # Those of the last call are written over.
        return read(*(file.read_bytes() for file in files), *["PORT 1"] * (4 - len(files)))

    assert edges(of("oracle2kafka_*")) == [
        f"ORCLPDB1.OLEG.{table} > OLEG.{table}" for table in ("DEPT", "EMP")
    ]
    mapping = of("colmap_POC2_*")
    assert edges(mapping) == sorted(f"ORCLPDB1.SOURCE.{t} > TARGET.{t}" for t in POC2)
    assert [(links(e.columns), e.columns.is_complete) for e in mapping.edge_records][-1] == (
        {"ID>ID", "ORDER_ID>ORDER_ID", "ADDRESS_ID>ADDRESS_ID"},
        True,
    )
    one_line_each = of("colmap_POC1_*").edge_records
    assert [links(edge.columns) for edge in one_line_each] == [{"ID>PK"}] * 3
    for file in (corpus / "goldengate").iterdir():
        alone = Reading(OGG, file)
        assert alone.edge_records or alone.problems
        assert all(problem.is_minor for problem in alone.problems)
