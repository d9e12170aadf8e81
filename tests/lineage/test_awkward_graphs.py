"""Graphs whose results would grow with the square of their size."""

from tests.harness.events import event, outside
from tests.harness.gateway import only_error
from tests.harness.stores import only_on
from tests.server.test_limits import with_peak_bytes

ROOT = 'openLineageDataset(namespace: "postgres://db:5432", name: "d0")'
CHECK = '{ checkChange(ref: {name: "d0"}, change: DROP) { truncated breaks { %s } } }'


@only_on("sqlite")
def test_the_paths_along_a_chain_are_made_only_if_asked_for_and_allowed(start):
    admin = start(limits={"objects": 10_000}).admin
    admin.post(*(event(f"j{n}", [outside(f"d{n}")], [outside(f"d{n + 1}")]) for n in range(600)))
    assert len(admin.ask(CHECK % "node { hops }")["breaks"]) == 1_200

    refused, peak_bytes = with_peak_bytes(lambda: admin.reply(CHECK % "path { hops }"))

    assert only_error(refused)["extensions"]["limit"] == "objects"
    # The paths have 720,000 nodes, of eight bytes each.
    assert peak_bytes < 5_000_000


@only_on("sqlite")
def test_a_job_with_many_inputs_and_outputs_is_collapsed_only_between_the_nodes_shown(start):
    admin = start(limits={"objects": 10_000}).admin
    inputs, outputs = ([outside(f"{side}{n}") for n in range(300)] for side in "de")
    admin.post(event("copy", inputs, outputs))
    fields = "nodes { hasMoreUpstream } edges { kind }"
    query = f"{{ {ROOT} {{ lineage(collapseJobs: true) {{ {fields} }} }} }}"

    found, peak_bytes = with_peak_bytes(lambda: admin.ask(query))

    graph = found["lineage"]
    assert len(graph["edges"]) == sum(node["hasMoreUpstream"] for node in graph["nodes"]) == 300
    assert peak_bytes < 5_000_000
    assert admin.error("{ projectLineage(collapseJobs: true) { truncated } }")["limit"] == "objects"
