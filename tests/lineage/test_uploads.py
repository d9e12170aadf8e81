"""`lakegraph ingest --url`, whose requests go to a gateway in this process."""

import io
import json
import shutil
import zipfile

import httpx
import pytest

from tests.harness.columns import EDGES, mappings
from tests.harness.command import invoke, write_config
from tests.harness.events import arrows, event
from tests.harness.lakehouse import settings
from tests.harness.stores import only_on

URL = ["--url", "http://127.0.0.1:8000"]
HIVE = ["--set", "platform=hive", "--set", "namespace=hive://hms:9083"]
GRAPH = f"{{ projectLineage(maxNodes: 10000) {{ {EDGES} }} }}"


@pytest.fixture
def sent(gateway, monkeypatch, tmp_path):
    """The bodies that the command posts, with a key that cannot read."""
    bodies = []

    def post(_, url, **request):
        bodies.append(request["content"])
        return gateway.http.post(url.removeprefix(URL[1]), **request)

    monkeypatch.setattr(httpx.Client, "post", post)
    config = write_config(tmp_path, store={"url": gateway.config.store.url.get_secret_value()})
    key = invoke("key", "create", "ci", "--role", "ingester", "--config", config)[1]
    monkeypatch.setenv("LAKEGRAPH_TOKEN", key)
    gateway.admin.sync()
    return bodies


def scripts(folder, **files):
    for name, sql in files.items():
        (folder / "etl").mkdir(parents=True, exist_ok=True)
        (folder / f"etl/{name}.sql").write_text(sql)
    return folder / "etl"


@only_on("sqlite")
@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        *((kind, kind) for kind in ("dbt", "ssis", "informatica", "openlineage")),
        ("ogg", "goldengate"),
        ("kafka", "kafka-connect"),
    ],
)
def test_public_files_give_the_messages_and_the_graph_of_a_local_load(
    gateway, sent, start, new_store, lake, corpus, tmp_path, kind, folder
):
    sections = {"store": {"url": new_store()}, "engines": {"lake": settings(lake)}}
    local = start(store=sections["store"])
    local.admin.sync()
    path = corpus / folder
    path = min(path.rglob("*manifest*.json")) if kind == "dbt" else path

    here = invoke("ingest", kind, path, "--config", write_config(tmp_path, **sections))
    assert invoke("ingest", kind, path, *URL) == here
    graph = gateway.admin.ask(GRAPH)
    assert graph["edges"]
    assert sorted(map(str, graph["edges"])) == sorted(map(str, local.admin.ask(GRAPH)["edges"]))


def test_a_later_upload_replaces_an_earlier_one_from_another_checkout(
    gateway, sent, tmp_path, monkeypatch
):
    for build, files in enumerate(
        [
            {"a": "INSERT INTO marts.revenue (total) SELECT amount FROM raw.orders"},
            {
                "b": "INSERT INTO marts.revenue SELECT day, amount FROM curated.orders",
                "c": "<html>",
            },
        ]
    ):
        monkeypatch.chdir(scripts(tmp_path / f"build-{build}", **files).parent)
        status, printed = invoke("ingest", "sql", "etl", *HIVE, *URL)

    assert (status, printed.splitlines()[0]) == (
        1,
        f"{tmp_path}/build-1/etl/c.sql: Nothing in the file can be read as hive SQL.",
    )
    assert arrows(gateway.member, "lake.marts.revenue") == ["curated.orders > marts.revenue"]
    assert "curated.orders.amount > marts.revenue.total" in mappings(
        gateway.member, "lake.marts.revenue"
    )
    (source,) = gateway.admin.ask("{ sources { origin health { problems } } }")
    assert source == {"origin": "INGEST", "health": {"problems": [printed.splitlines()[0]]}}


@only_on("sqlite")
def test_only_the_files_that_the_source_reads_are_sent(sent, corpus, tmp_path):
    (target := tmp_path / "project/target").mkdir(parents=True)
    shutil.copy(min((corpus / "dbt").rglob("*manifest*.json")), target / "manifest.json")
    for name in ("profiles.yml", "dbt_project.yml", ".env", "target/partial_parse.msgpack"):
        (tmp_path / "project" / name).write_text("password: hunter2")
    invoke("ingest", "dbt", tmp_path / "project", *URL)

    with zipfile.ZipFile(io.BytesIO(sent[0])) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"dbt_schema_version" in content and b"hunter2" not in content


@only_on("sqlite")
def test_an_uploader_who_can_read_learns_nothing_of_hidden_columns(
    gateway, sent, tmp_path, monkeypatch
):
    analyst = gateway.user("analyst", "ingester", groups=())
    monkeypatch.setenv("LAKEGRAPH_TOKEN", analyst.headers["Authorization"].split()[1])

    def after_guessing(column):
        sql = f"INSERT INTO marts.revenue (total) SELECT {column} "
        sql += "FROM curated.customers, curated.orders"
        printed = invoke("ingest", "sql", scripts(tmp_path, guess=sql), *HIVE, *URL)
        graph = analyst.table("lake.marts.revenue", f"lineage {{ {EDGES} }}")
        return json.dumps([printed, graph]).replace(column, "")

    assert after_guessing("ssn") == after_guessing("nosuch")


@only_on("sqlite")
def test_each_refusal_says_what_is_wrong(start, gateway, sent, tmp_path, monkeypatch):
    (events := tmp_path / "events.json").write_text(json.dumps(event("j", [], ["raw.orders"])))

    def refusal(*arguments):
        status, printed = invoke("ingest", *arguments)
        assert status != 0
        return printed

    assert "must be an https:// address" in refusal(
        "openlineage", events, "--url", "http://lakegraph"
    )
    assert "the key says which workspace" in refusal(
        "openlineage", events, *URL, "--workspace", "w"
    )
    assert "built-in source" in refusal("openlineage", events, *URL, "--name", "views")
    assert "No such file" in refusal("openlineage", tmp_path / "absent.json", *URL)
    live = ["--set", "registry_url=http://127.0.0.1:1"]
    assert "Only files can be uploaded" in refusal("kafka", events, *live, *URL)
    saved = {"name": "saved", "kind": "openlineage", "settings": {"path": str(events)}}
    gateway.admin.ask(
        "mutation($i: SetSourcesInput!) { setSources(input: $i) { __typename } }",
        i={"sources": [saved]},
    )
    assert "Pass another --name" in refusal("openlineage", events, *URL, "--name", "saved")
    monkeypatch.setenv("LAKEGRAPH_TOKEN", gateway.member.headers["Authorization"].split()[1])
    assert "needs the ingester role" in refusal("openlineage", events, *URL)
    monkeypatch.delenv("LAKEGRAPH_TOKEN")
    assert "put one in LAKEGRAPH_TOKEN" in refusal("openlineage", events, *URL)


@only_on("sqlite")
def test_an_upload_reaches_no_file_of_the_server(start, tmp_path):
    gateway = start(limits={"upload_bytes": 10_000})
    (own := tmp_path / "own.json").write_text(json.dumps(event("j", [], ["raw.orders"])))
    plain = {
        "settings": {},
        "paths": [{"path": str(own)}],
        "working_folder": "/",
        "folders": [],
        "files": [],
    }

    def posted(manifest, *contents):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for number, content in enumerate([json.dumps(plain | manifest), *contents]):
                archive.writestr(str(number), content)
        return send(packed.getvalue())

    def send(body):
        reply = gateway.http.post(
            "/api/v1/ingest/openlineage", content=body, headers=gateway.admin.headers
        )
        return reply.status_code, reply.text

    assert "No such file" in posted({})[1]
    for manifest, *contents in [
        ({"files": [f"/../../../..{own}"]}, "overwritten"),
        ({"paths": [{"path": f"/../../../..{own}"}]},),
        ({"paths": [{}], "settings": {"path": str(own)}},),
        ({"files": ["/a"]},),
        ({"files": ["/a", "/a/b"]}, "", ""),
    ]:
        assert posted(manifest, *contents)[0] == 400, manifest
    assert send(b"not a zip")[0] == 400
    assert send(b"x" * 10_001)[0] == 413
    assert "overwritten" not in own.read_text() and gateway.admin.listed("DATA_JOB") == []
