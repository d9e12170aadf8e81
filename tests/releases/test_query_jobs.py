"""0.1.0 kept a logged query's job once for each case in which its target was spelt."""

import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import MetaData, create_engine, make_url

from tests.harness.discovery import changes
from tests.harness.events import arrows, at
from tests.releases.stores import sections
from tests.releases.test_stores import kind, old_store  # noqa: F401
from tests.sources.dbt_project import write

SAVED = "MARTS.REVENUE#23747aeb2d50"
FIELDS = "urn description tags { name } runs { nodes { endedAt } }"


@pytest.fixture
def release():
    return "0.1.0"


def urn_of(name):
    return f"urn:li:dataJob:(urn:li:dataFlow:(trino,{name},hive://hms:9083),{name})"


def add_a_twin(url, spelling, log):
    """Copy the saved job under another spelling, edit both, and point its source at `log`."""
    address = make_url(url.replace("postgresql:", "postgresql+psycopg:"))
    (schema := MetaData()).reflect(database := create_engine(address))
    tables = schema.tables
    with database.begin() as db:

        def add(table, **values):
            return db.execute(tables[table].insert().values(values)).inserted_primary_key[0]

        def copy(table, column, value, **changed):
            rows = db.execute(tables[table].select().filter_by(**{column: value})).mappings().all()
            return [add(table, **{k: r[k] for k in r if k != "id"} | changed) for r in rows]

        saved = db.execute(tables["names"].select().filter_by(name=SAVED)).one().id
        [twin] = copy("names", "id", saved, name=spelling)
        copy("known_urns", "name_id", saved, name_id=twin, urn=urn_of(spelling))
        copy("name_facts", "name_id", saved, name_id=twin)
        copy("edge_facts", "from_id", saved, from_id=twin)
        copy("runs", "job_id", saved, job_id=twin)
        copy("runs", "job_id", saved, job_id=twin, run_id="only the twin's")
        for day, (name_id, name) in enumerate({saved: SAVED, twin: spelling}.items(), 1):
            edit, when = (
                {"name_id": name_id, "column_path": ""},
                datetime(2026, 6, day, tzinfo=UTC),
            )
            tags = {f"tag{day}": True} | ({"tag1": False} if day == 2 else {})
            for attribute, value in {"description": f"Note {day}", "tags": tags}.items():
                note = {"attribute": attribute, "value": value, "observed_at": when}
                add("annotations", **edit, **note, source="")
            entry = {"workspace": "default", "action": "DESCRIPTION_CHANGED", "token": f"t{day}"}
            add("changes", **edit, **entry, urn=urn_of(name), at=when, after=f"Note {day}")
        source = db.execute(tables["sources"].select().filter_by(name="log")).one()
        moved = source.settings | {"path": str(log)}
        db.execute(tables["sources"].update().filter_by(id=source.id).values(settings=moved))
    database.dispose()


@pytest.mark.parametrize("spelling", [SAVED.lower(), SAVED.replace("MARTS", "Marts")])
def test_two_spellings_of_a_job_become_one_that_keeps_all_of_both(
    old_store,  # noqa: F811
    launch,
    lake,
    tmp_path,
    spelling,
):
    row = {"query": "INSERT INTO MARTS.REVENUE SELECT 1, 2", "user": "ann"}
    rows = (json.dumps(row | {"timestamp": at(hour)}) for hour in (3, 4))
    add_a_twin(old_store, spelling, write(tmp_path / "log.jsonl", "\n".join(rows)))
    admin = launch(**sections(lake), store={"url": old_store}).admin

    admin.sync(names=["log"])

    assert [name for name in admin.listed("DATA_JOB", field="name") if "#" in name] == [
        SAVED.lower()
    ]
    job, twin = (admin.get({"urn": urn_of(name)}, FIELDS, "DataJob") for name in (SAVED, spelling))
    assert job == twin
    assert job["description"] == "Note 1\n\nNote 2"
    assert job["tags"] == [{"name": "tag1"}, {"name": "tag2"}]
    assert len(job["runs"]["nodes"]) == 3
    assert [each["after"] for each in changes(admin, {"urn": job["urn"]})] == ["Note 1", "Note 2"]
    assert len([each for each in arrows(admin, "lake.marts.revenue") if "#" in each]) == 1
