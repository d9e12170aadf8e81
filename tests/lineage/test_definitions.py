"""Jobs that tools define, and things that sources list, through a kind that says as told."""

from datetime import UTC, datetime

import pytest

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.runtime.plugins import Registry
from lakegraph.sources.contract import Problem, SourceKind, SourceSettings
from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    Changes,
    Checkpoint,
    ColumnLineage,
    ColumnLink,
    ContainerName,
    ContainerRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    Query,
    ReportedName,
    Snapshot,
    Symlink,
    Transfer,
)
from tests.harness.columns import impact, mappings
from tests.harness.events import METASTORE, START, arrows, ends, event, jobs, now, outside

FLOW = FlowName("ssis", "nightly", "etl")
A, B, C, D = (ReportedName("postgres://db:5432", name) for name in "abcd")
RAW = ReportedName(METASTORE, "raw.orders")
ID = ColumnLineage(frozenset({ColumnLink(("id",), ("key",), False)}), True, Confidence.PARSED)


def job(name, *transfers, **details):
    transfers = [Transfer(*each) for each in transfers]
    return JobDefinition(JobName(FLOW, name), START, name, transfers=transfers, **details)


def listed(name, **details):
    return DatasetRecord(name, START, is_listed=True, **details)


class Tool:
    def __init__(self, start, monkeypatch):
        self.checkpoints, load = [], Registry.load
        kind = SourceKind("told", SourceSettings, self._read)
        monkeypatch.setattr(Registry, "load", lambda r, k: kind if k == "told" else load(r, k))
        source = {"kind": "told", "sync_interval_seconds": 0}
        self.gateway = start(sources={"other": source, "tool": source})
        self.admin = self.gateway.admin

    def says(self, *items, end=None, source="tool"):
        self._items = [*items, end or Snapshot()]
        self.admin.sync(names=[source])

    def everything(self):
        return sorted(self.admin.listed("DATA_JOB", "DATA_FLOW", "ML_ASSET")) + sorted(
            name for name in self.admin.listed("DATASET") if not name.startswith("lake.")
        )

    def rebuilt(self):
        installation = self.gateway.installation
        self.gateway.call(installation.store.write, installation.entity_resolver.rebuild)
        self.gateway.call(installation.services.search.indexer.catch_up)
        return self.everything()

    def _read(self, _, context):
        self.checkpoints.append(context.checkpoint)
        yield from self._items


@pytest.fixture
def tool(start, monkeypatch):
    return Tool(start, monkeypatch)


def test_a_defined_job_keeps_its_pairs_apart_and_goes_when_it_is_left_out(tool):
    admin, a = tool.admin, {"name": "a"}
    flow = FlowDefinition(FLOW, START, "Nightly load", schedule="0 2 * * *", tags=["core"])
    tool.says(flow, job("copy", (A, C, ID), (B, D)))
    then = now()

    copy = jobs(admin, "urn runs { totalCount } flow { name schedule tags { name } }")["copy"]
    assert copy["urn"] == "urn:li:dataJob:(urn:li:dataFlow:(ssis,nightly,etl),copy)"
    assert copy["flow"] == {
        "name": "Nightly load",
        "schedule": "0 2 * * *",
        "tags": [{"name": "core"}],
    }
    assert impact(admin, a, "id") == {"c": ["key"]}
    assert mappings(admin, a) == ["a.id > c.key"]

    tool.says(flow, job("copy", (A, D), unfed=[B]))
    assert ends(admin, "copy") == (["a"], ["b", "d"])
    assert list(impact(admin, a)) == ["d"]
    assert mappings(admin, a) == []

    tool.says()
    assert tool.everything() == tool.rebuilt() == ["a", "b", "c", "d"]
    assert admin.get({"urn": copy["urn"]}) is None
    assert admin.ask('{ search(text: "copy") { totalCount } }') == {"totalCount": 0}
    assert arrows(admin, a) == []
    assert "nightly.copy > c" in arrows(admin, a, f'asOf: "{then}"')
    assert mappings(admin, a, f'asOf: "{then}"') == ["a.id > c.key"]


def test_a_definition_holds_though_other_jobs_write_its_output(tool):
    tool.says(job("copy", (A, B)), end=Snapshot(at=START))
    tool.admin.post(event("other", [], [outside("b")], hour=24 * 60))

    assert ends(tool.admin, "copy") == (["a"], ["b"])


def test_a_defined_job_is_hidden_with_its_output_and_its_sql_keeps_no_literal(tool):
    sql = Query("INSERT INTO [b] SELECT id FROM [a] WHERE key = 'hunter2'", "tsql")
    model = AssetName(EntityKind.ML_ASSET, "mlflow", "churn")
    tool.says(
        FlowDefinition(FLOW, START, "nightly"),
        job("land", (A, RAW)),
        job("copy", (A, B), query=sql),
        job("train", (B, model)),
        AssetRecord(model, START, "Churn"),
    )
    analyst = tool.gateway.analyst

    assert sorted(jobs(analyst)) == ["copy", "train"]
    assert jobs(analyst, "sql")["copy"]["sql"] == "INSERT INTO [b] SELECT id FROM [a] WHERE key = ?"
    assert ends(analyst, "train") == (["b"], [])
    assert "nightly.train > churn" in arrows(analyst, {"name": "b"})


def test_events_and_a_definition_with_one_urn_are_one_job(tool):
    flow = FlowName("openlineage", "dag", "etl")
    defined = JobDefinition(JobName(flow, "task"), START, "Task", [A], [B], description="Copies.")
    tool.says(FlowDefinition(flow, START, "Dag"), defined)
    tool.admin.post(event("task", [outside("c")], [outside("b")], parent="dag"))
    tool.says(FlowDefinition(flow, START, "Renamed"), defined)

    assert tool.everything() == tool.rebuilt() == ["etl.dag", "etl.task", "a", "b", "c"]
    assert ends(tool.admin, "task") == (["a", "c"], ["b"])
    assert jobs(tool.admin, "description")["task"]["description"] == "Copies."


def test_a_dataset_is_gone_once_no_source_lists_it_and_no_edge_holds_it(tool):
    edge = EdgeRecord(B, D, LineageEdgeKind.DERIVES, Confidence.DECLARED)
    tool.says(listed(A), listed(B), listed(C), listed(RAW))
    tool.says(listed(A), edge, source="other")

    tool.says()
    assert tool.everything() == tool.rebuilt() == ["a", "b", "d"]
    assert tool.admin.get({"name": "c"}) is None
    assert tool.admin.get({"name": f"{METASTORE}/raw.orders"}, "name") == {"name": "orders"}

    tool.says(source="other")
    assert tool.everything() == tool.rebuilt() == ["d"]
    tool.admin.post(event("reader", [outside("c")]))
    tool.says(listed(A))
    assert tool.everything() == tool.rebuilt() == ["etl.reader", "a", "c", "d"]


def test_a_part_that_fails_keeps_its_own_and_holds_back_no_other(tool):
    tool.says(job("one", (A, B), part="1"), job("two", (C, D), part="2"))
    tool.says(Problem("1", "It is damaged.", part="1"))

    assert list(jobs(tool.admin)) == ["one"]


def test_changes_replace_only_their_parts_and_resume_after_the_last_success(tool):
    tool.says(job("one", (A, B), part="1"), job("two", (C, D), part="2"), Checkpoint(10))
    tool.says(Problem("2", "It is damaged.", "2"), Checkpoint(20), end=Changes(["2"]))
    assert sorted(jobs(tool.admin)) == ["one", "two"]
    tool.says(Checkpoint(30), end=Changes(["2"]))
    tool.says(end=Changes([]))

    assert list(jobs(tool.admin)) == ["one"]
    assert tool.checkpoints == [None, 10, 10, 30]


def test_an_alias_that_is_no_longer_claimed_is_parted(tool):
    tool.says(listed(A, symlinks=[Symlink(B, True)], part="a"), listed(B, part="b"))
    assert tool.everything() == ["a"]

    tool.says(listed(A, part="a"), listed(B, part="b"))
    assert tool.everything() == ["a", "b"]


def test_a_source_defines_properties_and_describes_a_schema(tool):
    admin, at = tool.admin, datetime.now(UTC)
    fields = "description owners { name } properties { definition { name } values }"
    schema = ContainerName(EntityKind.SCHEMA, admin.get("lake.raw")["urn"])
    owners, tier = [Owner(OwnerKind.USER, "ann")], PropertyDefinition("io.tier", "Tier")
    admin.ask('mutation { savePropertyDefinition(input: {name: "tier"}) { __typename } }')
    tool.says(tier, ContainerRecord(schema, at, "Landed.", (), owners, {"io.tier": ["1"]}))

    assert admin.get("lake.raw", fields) == {
        "description": "Landed.",
        "owners": [{"name": "ann"}],
        "properties": [{"definition": {"name": "Tier (io.tier)"}, "values": ["1"]}],
    }
    tool.says()
    assert admin.get("lake.raw", fields) == {"description": None, "owners": [], "properties": []}
    assert admin.ask("{ propertyDefinitions { totalCount } }") == {"totalCount": 1}


def test_one_reading_can_remove_a_property_and_rename_another(tool):
    tool.says(PropertyDefinition("io.tier", "Tier"), PropertyDefinition("io.zone", "Zone"))

    tool.says(PropertyDefinition("io.zone", "Region"))

    defined = tool.admin.ask("{ propertyDefinitions { nodes { name } } }")
    assert defined == {"nodes": [{"name": "Region"}]}


def test_an_admin_is_told_what_is_unresolved_only_about_what_they_see(tool):
    land, copy = job("land", (A, RAW)), job("copy", (A, B))
    remarks = [
        Problem(j.title, "It calls a procedure.", None, True, [j.name]) for j in (land, copy)
    ]
    tool.says(land, copy, *remarks)
    blind = tool.gateway.user("analyst", "platform_admin", groups=())

    def unresolved(client):
        (*_, status) = client.ask("{ syncs { unresolved } }")
        assert status == client.ask("{ sources { health { unresolved } } }")[-1]["health"]
        return status["unresolved"]

    assert unresolved(tool.admin) == ["land: It calls a procedure.", "copy: It calls a procedure."]
    assert unresolved(blind) == ["copy: It calls a procedure."]
