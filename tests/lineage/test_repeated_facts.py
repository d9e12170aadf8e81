"""A fact that is reported again, with the same value, overtakes a later one from elsewhere."""

from lakegraph.sources.openlineage.events import read_event
from tests.harness.discovery import hits
from tests.harness.events import dataset, event, jobs, outside


def load_as_other_source(gateway, given):
    ingest = gateway.installation.services.lineage.ingest
    gateway.call(ingest.load, "default", "other", [read_event(given)])


def with_column(name):
    return {"schema": {"fields": [{"name": name}]}}


def test_a_job_gets_its_platform_back(gateway):
    def run_on(platform, hour):
        return event("j", [], [outside("a")], hour, jobType={"integration": platform})

    gateway.admin.post(run_on("SPARK", 0))
    load_as_other_source(gateway, run_on("DBT", 1))
    assert jobs(gateway.admin, "platform")["j"]["platform"] == "dbt"

    gateway.admin.post(run_on("SPARK", 2))

    assert jobs(gateway.admin, "platform")["j"]["platform"] == "spark"


def test_search_follows_a_schema_that_overtakes_another_sources(gateway):
    def written(column, hour):
        return event("j", [], [outside("shop.public.users", **with_column(column))], hour)

    gateway.admin.post(written("nickname", 0))
    load_as_other_source(gateway, written("surname", 1))
    assert hits(gateway.admin, "nickname") == []

    gateway.admin.post(written("nickname", 2))

    assert hits(gateway.admin, "nickname") == ["shop.public.users"]


def test_search_follows_a_schema_that_overtakes_that_of_another_name(gateway):
    admin, table = gateway.admin, dataset("db.users", "hive://other")
    folder = dataset("users", "s3://files", table, **with_column("nickname"))
    admin.post(event("j", [], [folder], 0))
    admin.post(event("k", [table | {"facets": with_column("surname")}], [], 1))
    assert hits(admin, "nickname") == []

    admin.post(event("j", [], [folder], 2))

    assert len(hits(admin, "nickname")) == 1
