import gzip
import json
from collections import Counter

import pytest

from tests.harness.command import invoke, write_config
from tests.harness.events import event, jobs, outside
from tests.harness.stores import only_on

EVENTS = [event(name, [outside("a")], [outside(name)]) for name in ("één", "two", "three")]
LINES = [json.dumps(each, ensure_ascii=False) for each in EVENTS]
PRETTY = json.dumps(EVENTS, indent=2, ensure_ascii=False)
SAVED = {
    "JSON Lines": "\n".join(LINES).encode(),
    "an array": json.dumps(EVENTS).encode(),
    "BOM, CRLF and blank lines": ("\r\n \r\n".join(["", *LINES, ""])).encode("utf-8-sig"),
    "an indented array with CRLF": PRETTY.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PRETTY.encode("utf-16"),
    "files joined end to end": b"".join(
        json.dumps(each, indent=1).encode("utf-8-sig") for each in EVENTS
    ),
    "gzip": gzip.compress("\n".join(LINES).encode()),
}
DAMAGED = {
    "a cut line": (
        "\n".join([LINES[0], LINES[1][:50], LINES[2]]).encode(),
        ["three", "één"],
        "line 2 (event 2): This is not JSON",
    ),
    "a bad event": (
        "\n".join([LINES[0], "", '{"job": 1}']).encode(),
        ["één"],
        "line 3 (event 2): `job` must be",
    ),
    "a cut array": (PRETTY[:-200].encode(), ["two", "één"], "(event 3): This is not JSON"),
    "an unclosed array": (PRETTY[:-1].encode(), ["three", "two", "één"], "never closed"),
    "a bad element": (
        PRETTY.replace('"two-0"', "two").encode(),
        ["three", "één"],
        "(event 2): This is not JSON",
    ),
    "Latin-1": (
        "\n".join(LINES).encode("latin-1"),
        ["three", "two"],
        "line 1 (event 1): `job.name` holds a NUL character, or bytes that are not UTF-8",
    ),
    "a comment above an array": (
        f"// exported\n{PRETTY}".encode(),
        ["three", "two", "één"],
        "line 1 (event 1): This is not JSON",
    ),
    "log lines": (
        f"{LINES[0]}\nERROR x\nINFO y\n {LINES[1]}\n".encode(),
        ["two", "één"],
        "Lines 2 to 3 are skipped",
    ),
    "nothing": (b"\n", [], "holds no events"),
    "a spreadsheet": (b"job,input\nj,a\n", [], "line 1 (event 1): This is not JSON"),
}
# Datasets, jobs, flows, INPUT edges and OUTPUT edges. A parent with no datasets is a flow and no
# job, a path and its symlink are one dataset, and a DROP is no output.
CORPUS = {
    "marquez_food_delivery_seed.json": (13, 13, 0, 14, 13),
    "airflow_bigquery_gcs.jsonl": (13, 13, 3, 14, 10),
    "spark_hive_dataproc.jsonl": (2, 5, 1, 1, 4),
    "spark_column_lineage.jsonl": (3, 3, 1, 2, 3),
    "spark_bigquery.jsonl": (2, 2, 1, 2, 1),
    "spark_databricks_merge.json": (1, 1, 1, 1, 1),
    "spark_mysql_to_redshift.json": (2, 1, 1, 1, 1),
    "spark_s3_glue_symlink_arn.json": (2, 1, 1, 1, 1),
    "spark_s3_glue_symlink_old.json": (2, 1, 1, 1, 1),
    "debezium_running.json": (1, 1, 0, 0, 1),
    "dbt_postgres_partial.json": (5, 5, 1, 5, 5),
    "marquez_event_dataset_event.json": (1, 0, 0, 0, 0),
    "marquez_event_full.json": (1, 1, 0, 1, 1),
    "marquez_event_job_event.json": (2, 1, 0, 1, 1),
    "marquez_event_namespace_naming.json": (2, 1, 0, 1, 1),
    "marquez_event_required_no_timezone.json": (0, 1, 0, 0, 0),
    "marquez_event_required_only.json": (0, 1, 0, 0, 0),
    "marquez_event_unicode.json": (3, 1, 0, 2, 1),
    "marquez_event_without_schema_url.json": (3, 1, 0, 2, 1),
}


@pytest.fixture
def serving(launch, new_store, tmp_path):
    """A running server with no engine, and a way to run `lakegraph ingest` against its store."""
    store = {"url": new_store()}
    config = write_config(tmp_path, store=store)
    return launch(store=store), lambda *arguments: invoke(
        "ingest", "openlineage", *arguments, "--config", config
    )


def figures(client):
    query = """{ entities(first: 1000) { nodes { kind ... on DataJob {
        lineage(depth: 1) { edges { key kind } } } } } }"""
    nodes = client.ask(query)["nodes"]
    edges = {
        edge["key"]: edge["kind"]
        for node in nodes
        if "lineage" in node
        for edge in node["lineage"]["edges"]
    }
    counts = Counter([*(node["kind"] for node in nodes), *edges.values()])
    return tuple(counts[kind] for kind in ("DATASET", "DATA_JOB", "DATA_FLOW", "INPUT", "OUTPUT"))


@pytest.mark.parametrize("form", SAVED)
@only_on("sqlite")
def test_a_file_reads_the_same_however_it_was_saved(serving, tmp_path, form):
    gateway, ingest = serving
    (tmp_path / "events.json").write_bytes(SAVED[form])

    assert ingest(tmp_path / "events.json") == (0, "openlineage succeeded. Records: 3\n")
    assert sorted(jobs(gateway.member)) == ["three", "two", "één"]


@pytest.mark.parametrize("damage", DAMAGED)
@only_on("sqlite")
def test_a_damaged_file_keeps_its_good_events_and_names_the_place(serving, tmp_path, damage):
    (gateway, ingest), (content, kept, cause) = serving, DAMAGED[damage]
    (tmp_path / "events.json").write_bytes(content)
    status, output = ingest(tmp_path / "events.json")

    assert status == 1
    assert output.startswith(str(tmp_path / "events.json"))
    assert cause in output
    assert sorted(jobs(gateway.member)) == kept


def test_a_folder_is_read_in_depth_into_the_named_source_and_workspace(serving, tmp_path):
    gateway, ingest = serving
    for name, line in zip(("a.json", "deep/b.JSONL", ".hidden/c.json"), LINES, strict=True):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(line)
    (tmp_path / "in/README.md").write_text("Not events")
    red = gateway.user("ada", "platform_admin", workspace="red")
    red.post(EVENTS[1])
    status, output = ingest(
        tmp_path / "missing.json", tmp_path / "in", "--name", "archive", "--workspace", "red"
    )
    found = jobs(
        red, "runs { totalCount } lineage(depth: 1, direction: UPSTREAM) { edges { sources } }"
    )

    assert (status, "missing.json: The file cannot be read" in output) == (1, True)
    assert {name: job["lineage"]["edges"][0]["sources"] for name, job in found.items()} == {
        "één": ["archive"],
        "two": ["archive", "openlineage"],
    }
    assert found["two"]["runs"] == {"totalCount": 1}
    assert jobs(gateway.member) == {}


def test_the_public_streams_load_with_their_figures(serving, corpus):
    gateway, ingest = serving

    def load(file):
        assert ingest(corpus / "openlineage" / file, "--workspace", file)[0] == 0
        return figures(gateway.user("mel", workspace=file))

    assert {file: load(file) for file in CORPUS} == CORPUS


def test_the_public_files_that_are_not_valid_are_reported(serving, corpus):
    gateway, ingest = serving
    status, output = ingest(corpus / "openlineage")
    garbage, partial = sorted(output.splitlines()[:-1], reverse=True)

    assert status == 1
    assert "flink_trailing_garbage.json" in garbage and "not JSON" in garbage
    assert "flink_sql_kafka_partial.json" in partial and "`eventTime` is missing" in partial
    assert "flink-sql-job-json" in jobs(gateway.member)
