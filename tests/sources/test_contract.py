"""What every kind of source must do. `cases/` has a small input for each."""

import importlib
import logging
import pkgutil
import re
import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from lakegraph.sources.registry import SOURCE_KINDS
from tests.harness.events import GRAPH
from tests.sources import cases
from tests.sources.cases.case import SECRET

MODULES = [
    importlib.import_module(f"{cases.__name__}.{each.name}")
    for each in pkgutil.iter_modules(cases.__path__)
]
CASES = [case for module in MODULES for case in getattr(module, "CASES", ())]
OF_FILES = [case for case in CASES if not re.search("Server|Live|Bucket", case.__name__)]
SOURCE = """{ sources { settings staleness
    health { state finishedAt succeededAt problems unresolved } } }"""
EVERYTHING = f"""{{
    entities(kinds: [DATASET, DATA_JOB, DATA_FLOW, CHART, DASHBOARD, ML_ASSET], first: 1000) {{
        nodes {{ urn qualifiedName description tags {{ name }} owners {{ name }}
            ... on Traceable {{ lineage(depth: 1) {{ {GRAPH} }} }} }} }} }}"""


class Subject:
    def __init__(self, case, gateway):
        self.case, self.admin = case, gateway.admin

    def sync(self):
        self.admin.sync()
        (source,) = self.admin.ask(SOURCE)
        return source | source["health"]

    def entities(self):
        return self.admin.ask(EVERYTHING)["nodes"]

    def edges(self):
        """The number at each entity."""
        return {
            each["qualifiedName"]: len(each.get("lineage", {}).get("edges", ()))
            for each in self.entities()
        }


@pytest.fixture(
    params=[pytest.param(case, id=case.__name__.lower(), marks=case.marks) for case in CASES]
)
def subject(request, launch, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "lakegraph")
    caplog.set_level(logging.INFO, "httpx")
    (folder := tmp_path / "input").mkdir()
    with ExitStack() as stack:
        case = request.param(folder, stack, request)
        gateway = launch(sources={"it": case.settings | {"sync_interval_seconds": 0}})
        yield (subject := Subject(case, gateway))

    with closing(sqlite3.connect(tmp_path / "lakegraph.db")) as store:
        stored = "\n".join(store.iterdump())
    logged = [logging.Formatter().format(record) for record in caplog.get_records("call")]
    assert SECRET not in str([stored, logged, subject.admin.ask(SOURCE)])


def test_every_installed_kind_has_a_case():
    names = [case.__name__.lower() for case in CASES]
    assert [k for k in SOURCE_KINDS.names() if not any(n.startswith(k) for n in names)] == []


def test_a_source_loads_and_a_second_reading_changes_nothing(subject):
    case = subject.case
    assert subject.admin.ask(SOURCE)[0]["staleness"] == "It has not been synced yet."

    source = subject.sync()
    assert (source["state"], source["problems"], source["staleness"]) == ("SUCCEEDED", [], None)
    assert source["succeededAt"] == source["finishedAt"]
    loaded, edges = subject.entities(), subject.edges()
    assert [bool(edges[name]) for name in (case.kept, case.removable)] == [case.has_edges] * 2

    subject.sync()
    assert subject.entities() == loaded


def test_a_failure_is_named_and_retires_nothing_and_then_a_removal_does(subject):
    case = subject.case
    first = subject.sync()
    loaded = subject.entities()

    case.damage()
    source = subject.sync()
    assert (source["state"], source["staleness"]) == ("FAILED", "Its last sync failed.")
    assert source["succeededAt"] == first["succeededAt"]
    assert case.complaint in " ".join(source["problems"])
    assert subject.entities() == loaded

    case.mend()
    case.remove()
    assert subject.sync()["state"] == "SUCCEEDED"
    edges = subject.edges()
    assert bool(edges[case.kept]) == case.has_edges
    if case.is_snapshot:
        assert edges.get(case.removable) == (0 if case.keeps_removed else None)
    else:
        assert subject.entities() == loaded


@pytest.mark.parametrize("subject", OF_FILES, indirect=True, ids=lambda case: case.__name__.lower())
def test_a_folder_that_is_suddenly_empty_fails_and_retires_nothing(subject, tmp_path):
    subject.sync()
    loaded = subject.entities()

    shutil.rmtree(tmp_path / "input")
    (tmp_path / "input").mkdir()

    assert subject.sync()["state"] == "FAILED"
    assert loaded and subject.entities() == loaded
