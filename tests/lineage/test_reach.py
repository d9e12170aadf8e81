"""The files and hosts that a source may name when an admin saves it over the API."""

import pytest

from lakegraph.store.tables import sources
from tests.harness.events import event
from tests.harness.project import project
from tests.lineage.test_sources import SET
from tests.services.connect import Connect
from tests.sources.dbt_project import write

HEALTH = "{ sources { health { state problems } } }"
SCRIPT = "insert into payroll select x from salaries"


def saved(kind, **settings):
    values = {key: str(value) for key, value in settings.items()}
    return [{"name": "it", "kind": kind, "settings": values | {"sync_interval_seconds": 0}}]


def scripts(path):
    return saved("sql", path=path, platform="postgres")


def refusal(admin, source):
    error = admin.error(SET, s=source)
    assert error["code"] == "BAD_INPUT" and "reach" in error["message"]
    return error["inputPath"][-1], error["message"]


def admin_of(gateway, workspace):
    return gateway.user("eve", "platform_admin", workspace=workspace)


def health(admin):
    admin.sync()
    return admin.ask(HEALTH)[0]["health"]


@pytest.fixture
def outside(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("outside")).joinpath("a.sql").write_text(SCRIPT)
    return folder


@pytest.fixture
def connect():
    with Connect() as server:
        yield server


def test_by_default_only_the_installations_workspace_names_paths_and_hosts(
    launch, tmp_path, outside, connect
):
    file = write(tmp_path / "manifest.json", project())
    gateway = launch(connections={"workspace": "ops"})
    own, other = admin_of(gateway, "ops"), gateway.admin

    for source, key in [
        (saved("dbt", path=file), "path"),
        (saved("kafka", connect_url=connect.url), "connect_url"),
        (saved("s3", bucket="b", url=connect.url), "url"),
    ]:
        assert refusal(other, source)[0] == key
        own.ask(SET, s=source)
    for source, key in [
        (scripts(outside), "path"),
        (scripts(f"../{outside.name}"), "path"),
        (saved("dbt", path=file, catalog=outside / "a.sql"), "catalog"),
        (saved("dbt", path=file, run_results=outside / "a.sql"), "run_results"),
    ]:
        assert refusal(own, source)[0] == key
    there, missing = (
        refusal(own, saved("datahub", url=connect.url, ca_file=outside / name))
        for name in ("a.sql", "b.sql")
    )
    assert there == missing
    assert connect.requests == []


def test_other_workspaces_get_what_reach_gives_them(launch, tmp_path, outside, connect):
    given = {"folders": [outside], "hosts": [f"127.0.0.1:{connect.port}"]}
    gateway = launch(reach={"folders": [outside.parent], "workspaces": {"hr": given}})
    hr, other = admin_of(gateway, "hr"), admin_of(gateway, "other")

    for source in (saved("kafka", connect_url=connect.url), scripts(outside)):
        refusal(other, source)
        hr.ask(SET, s=source)
        assert health(hr) == {"state": "SUCCEEDED", "problems": []}
    refusal(gateway.admin, scripts(outside))
    other.ask(SET, s=saved("superset", path=tmp_path, public_url="https://bi.example.com"))


def test_another_workspaces_project_in_the_config_folder_is_out_of_reach(launch, tmp_path):
    (target := tmp_path / "projects/hr/target").mkdir(parents=True)
    (target.parent / "dbt_project.yml").touch()
    file = write(target / "manifest.json", project())
    theirs = {"kind": "dbt", "path": file, "workspace": "hr", "sync_interval_seconds": 0}
    admin = launch(sources={"hr": theirs}).admin

    for path in (file, target / "compiled", target.parent, "projects", "."):
        refusal(admin, scripts(path))
    admin.ask(SET, s=scripts("projects/shop"))


@pytest.mark.parametrize(
    ("kind", "link", "to"),
    [
        ("sql", "a.sql", "a.sql"),
        ("dbt", "target", "."),
        ("ogg", "b.inc", "b.inc"),
        ("dataiku", "datasets", "."),
    ],
)
def test_a_link_does_not_lead_out_of_an_allowed_folder(launch, tmp_path, outside, kind, link, to):
    write(outside / "manifest.json", project())
    (outside / "b.inc").write_text("MAP hr.salaries, TARGET dw.payroll;")
    (outside / "salaries.json").write_text('{"type": "Filesystem"}')
    (folder := tmp_path / "input").mkdir()
    (folder / "r.prm").write_text("INCLUDE b.inc")
    (folder / link).symlink_to(outside / to)
    admin = launch().admin
    admin.ask(SET, s=scripts(folder) if kind == "sql" else saved(kind, path=folder))

    found = health(admin)

    assert found["state"] == "FAILED" and "reach" in found["problems"][0]
    assert "salaries" not in str(found) and admin.listed("DATASET") == []


def test_a_source_that_was_saved_before_is_held_to_the_same_rule(launch, outside):
    gateway = launch()
    row = scripts(outside)[0] | {"workspace": "other", "origin": "API"}
    gateway.call(gateway.installation.store.write, lambda tx: tx.insert(sources, [row]))
    other = admin_of(gateway, "other")

    found = health(other)

    assert found["state"] == "FAILED" and "reach" in found["problems"][0]
    assert other.listed("DATASET") == []


def test_the_store_in_the_config_folder_cannot_be_read_as_a_script(launch):
    gateway = launch()
    hr = gateway.user("hal", "ingester", workspace="hr")
    hr.post(event("j", sql={"query": f"select 1; {SCRIPT};"}))

    for file in ("lakegraph.db", "lakegraph.db-wal"):
        gateway.admin.ask(SET, s=saved("sql", path=file, platform="postgres", encoding="latin-1"))
        assert "binary" in str(health(gateway.admin)["problems"])
    assert gateway.admin.listed("DATASET") == []
