"""A file that cannot be read must not give its neighbours edges that they do not have."""

import pytest

from tests.harness.events import GRAPH, label
from tests.services.informatica import Informatica
from tests.sources import datahub_aspects as dh
from tests.sources import iics_zips as iics
from tests.sources import powercenter_xml as pc
from tests.sources.datahub_aspects import dataset, proposals

BINARY = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
EXTRACT = "EXTRACT e\nTABLE hr.emp, TARGET stage.emp;\nTABLE hr.pay;\n"
REPLICAT = "REPLICAT r\nMAPEXCLUDE hr.pay\nMAP stage.emp, TARGET dw.emp;\nMAP hr.*, TARGET dw.*;\n"


def edges(admin):
    graph = admin.ask(f"{{ projectLineage {{ {GRAPH} }} }}")
    labels = {node["key"]: label(node) for node in graph["nodes"]}
    return sorted(f"{labels[each['fromKey']]} > {labels[each['toKey']]}" for each in graph["edges"])


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "input").mkdir()
    return folder


@pytest.fixture
def stays(launch):
    """Checks that a source's edges are the same after the damage as before."""

    def stays(damage, **settings):
        admin = launch(sources={"it": settings | {"sync_interval_seconds": 0}}).admin
        assert admin.sync()[0]["state"] == "SUCCEEDED"
        before = edges(admin)
        damage()
        assert admin.sync()[0]["state"] == "FAILED"
        assert edges(admin) == before != []

    return stays


@pytest.mark.parametrize(
    ("name", "damaged"),
    [
        ("r.prm", REPLICAT.replace("dw.emp;", "dw.emp").encode()),
        ("r.prm", REPLICAT.replace("MAPEXCLUDE hr.pay", "MAPEXCLUDE hr..pay").encode()),
        ("r.prm", f"MACRO #m BEGIN\n{REPLICAT}".encode()),
        ("r.prm", BINARY),
        ("r.prm", b""),
        ("e.prm", EXTRACT.replace("stage.emp;", "stage.emp, COLS (a;").encode()),
        ("e.prm", BINARY),
    ],
    ids=["map", "exclusion", "macro", "binary", "empty", "rename", "binary extract"],
)
def test_goldengate(stays, folder, name, damaged):
    (folder / "e.prm").write_text(EXTRACT)
    (folder / "r.prm").write_text(REPLICAT)

    stays(lambda: (folder / name).write_bytes(damaged), kind="ogg", path=folder)


@pytest.mark.parametrize("replicat", ["MAP hr.emp, TARGET dw.emp", "INCLUDE maps.inc"])
def test_a_replicat_that_never_loaded_leaves_no_edge_to_the_trail(launch, folder, replicat):
    (folder / "e.prm").write_text("EXTRACT e\nTABLE hr.emp;")
    (folder / "r.prm").write_text(f"REPLICAT r\n{replicat}")
    admin = launch(
        sources={"it": {"kind": "ogg", "path": folder, "sync_interval_seconds": 0}}
    ).admin
    admin.sync()

    assert edges(admin) == []


def test_powercenter_workflow(stays, folder):
    design = pc.mapping(pc.reads("ORDERS", "ID"), pc.writes("SQ", "FACTS", "ID"))
    run = pc.workflow(pc.session(pc.on("SQ", "SHOP"), pc.on("FACTS", "DW")), pc.task("s_load"))
    (folder / "m.xml").write_text(pc.export(pc.source("ORDERS", "ID"), pc.target("FACTS"), design))
    (file := folder / "wf.xml").write_text(pc.export(run))

    stays(lambda: file.write_text(pc.export(run)[:-30]), kind="informatica", path=folder)


@pytest.mark.parametrize("damaged", range(3), ids=["mapping", "task", "connection"])
def test_iics_package(stays, folder, damaged):
    assets = [*iics.copying("ORDERS", "FACTS"), iics.connection("SHOP", iics.SHOP)]
    for number, asset in enumerate(assets):
        (folder / f"{number}.zip").write_bytes(iics.package(asset))

    stays(lambda: (folder / f"{damaged}.zip").write_bytes(b"PK"), kind="informatica", path=folder)


def test_iics_task_that_cannot_be_exported(stays):
    with Informatica(iics.copying("ORDERS", "FACTS")) as server:
        stays(lambda: server.unexportable.add("id-t_FACTS"), kind="informatica", **server.settings)


def test_datahub_file_that_overrides_another(stays, folder):
    a, b, c = map(dataset, "abc")
    dh.write(folder / "1.json", proposals(c, upstreamLineage=dh.upstreams(a)))
    file = dh.write(folder / "2.json", proposals(c, upstreamLineage=dh.upstreams(b)))

    stays(lambda: file.write_text(file.read_text()[:-30]), kind="datahub", path=folder)
