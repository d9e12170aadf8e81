"""Against a real Superset, whose charts run on a SQLite file."""

import sqlite3
import zipfile
from contextlib import closing

import pytest

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.runtime.http import WebApi
from lakegraph.sources.superset.server import ApiSession
from lakegraph.sources.superset.source import SUPERSET
from tests.services.install import installed_venv
from tests.services.process import free_port
from tests.services.superset import ADMIN, Superset
from tests.sources import superset_content as content
from tests.sources.cases.case import SECRET
from tests.sources.reading import Reading
from tests.sources.superset_content import fed

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("superset")]

TABLES = {"orders": content.COLUMNS, "customers": ("id", "email", "ssn")}
CHARTS = ("Revenue", "Open", "Spenders", "Ids")
CONNECTIONS = {"Lake": {"namespace": "sqlite://shop"}}


def create_tables(file, without=None):
    with closing(sqlite3.connect(file)) as db:
        for table, columns in TABLES.items():
            kept = ", ".join(name for name in columns if (table, name) != without)
            db.executescript(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({kept})")


@pytest.fixture(scope="session")
def superset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("superset")
    server = Superset(folder)
    try:
        server.sign_in()
        server.warehouse, server.closed_port = folder / "shop.db", free_port()
        create_tables(server.warehouse)
        server.load(
            *content.shop(f"sqlite:///{server.warehouse}", "main"),
            content.database(
                "Billing", f"postgresql://bi:{SECRET}@127.0.0.1:{server.closed_port}/pay"
            ),
            content.dataset("invoices", on="Billing"),
            content.dataset("refunds", on="Billing", catalog="archive"),
            content.chart("Invoices", "invoices", groupby=["status"]),
            content.chart("Refunds", "refunds", groupby=["day"]),
            content.dashboard("Money", ["Invoices", "Refunds"]),
        )
        # They have one display name.
        owners = [server.add_user(name, "Alpha", "Kim", "Lee") for name in ("klee", "kim2")]
        server.call(
            "PUT", f"/chart/{server.id_of('chart', 'Revenue')}", json={"owners": owners[1:]}
        )
        yield server
    finally:
        server.stop()


def read(superset, user=ADMIN, **settings):
    login = {"url": superset.url, "user": user, "password": SECRET, "connections": CONNECTIONS}
    return Reading(SUPERSET, **login | settings)


@pytest.fixture(scope="session")
def reading(superset):
    return read(superset)


def test_every_page_is_read_with_links_tags_and_owners(superset, reading):
    assets = {asset.title: asset for asset in reading.assets}
    revenue, sales = assets["Revenue"], assets["Sales"]

    assert (len(assets), reading.problems) == (9, [])
    assert revenue.url == f"{superset.url}/explore/?slice_id={superset.id_of('chart', 'Revenue')}"
    assert sales.url == f"{superset.url}/superset/dashboard/{superset.id_of('dashboard', 'Sales')}/"
    assert (revenue.description, revenue.tags) == ("Net of returns", ["finance"])
    assert (sales.tags, list(map(str, revenue.owners))) == (["weekly"], ["USER:kim2"])


def test_a_table_has_its_datasets_catalog_or_else_the_connections(superset, reading):
    host = f"postgres://127.0.0.1:{superset.closed_port}"
    assert {e.origin.name for e in reading.edge_records if e.origin[0] == host} == {
        "pay.curated.invoices",
        "archive.curated.refunds",
    }
    assert SECRET not in str(reading.items)


@pytest.mark.parametrize(("table", "column"), [(t, c) for t in TABLES for c in TABLES[t]])
def test_the_charts_that_read_a_column_are_those_that_fail_without_it(
    superset, reading, table, column
):
    create_tables(superset.warehouse, without=(table, column))
    paths = {title: f"/chart/{superset.id_of('chart', title)}/data/" for title in CHARTS}
    failing = {t for t in CHARTS if superset.http.get(paths[t], params={"force": "true"}).is_error}

    edges = fed(reading)
    assert {t for t in CHARTS if column in edges.get((f"main.{table}", t), "").split()} == failing


@pytest.mark.parametrize("path", ["/assets/export/", "/dashboard/export/?q=!(1,2,3)"])
def test_a_real_export_gives_the_same_assets_and_edges(superset, reading, tmp_path, path):
    (file := tmp_path / "export.zip").write_bytes(superset.call("GET", path).content)
    with zipfile.ZipFile(file) as archive:
        archive.extractall(tmp_path / "unpacked")

    def said(each):
        assets = {(a.name, a.title, a.url, a.description, a.subtype) for a in each.assets}
        return assets, {(e.origin, e.target, e.confidence, e.columns) for e in each.edge_records}

    for each in (file, tmp_path / "unpacked"):
        exported = Reading(SUPERSET, each, public_url=superset.url, connections=CONNECTIONS)
        assert (said(exported), exported.problems) == (said(reading), [])


def test_row_level_security_reads_columns_too(superset):
    rule = {"name": "Own", "filter_type": "Base", "roles": [], "clause": "customer_id = 7"}
    rule["tables"] = [superset.id_of("dataset", "invoices")]
    id_ = superset.call("POST", "/rowlevelsecurity/", json=rule).json()["id"]
    try:
        assert fed(read(superset))["pay.curated.invoices", "Invoices"] == "customer_id status"
    finally:
        superset.call("DELETE", f"/rowlevelsecurity/{id_}")


def test_a_lesser_account_is_told_what_it_lacks_and_nothing_is_guessed(superset):
    reading = read(superset, "klee", instance="bi")

    assert not any(asset.owners for asset in reading.assets)
    assert reading.edges["curated.invoices", f"bi/{content.key('Invoices')}"].origin.namespace == (
        "superset://Billing.bi"
    )
    assert [problem.is_minor for problem in reading.problems] == [True] * 3
    assert 'connections."Billing".namespace' in reading.problems[-1].cause


def test_a_token_that_superset_refuses_is_refreshed_and_a_wrong_password_is_named(superset):
    login = {"kind": "superset", "url": superset.url, "user": ADMIN, "password": SECRET}
    settings = SUPERSET.settings.model_validate(login)
    with WebApi("Superset", superset.url, settings, Limits()) as web:
        session = ApiSession(web, settings)
        web.headers["Authorization"] += "x"
        assert len(session.listing("/chart/")) == 6
    assert '/security/refresh HTTP/1.1" 200' in superset.process.output()
    with pytest.raises(DependencyUnavailable, match="Check the credentials"):
        read(superset, password="wrong")


def test_the_examples_that_ship_with_superset_are_understood():
    (examples,) = installed_venv("superset").glob("lib/*/site-packages/superset/examples")
    connections = {"examples": {"platform": "postgres", "database": "examples"}}
    reading = Reading(SUPERSET, examples, connections=connections)

    columns = {end: read for (_, end), read in fed(reading).items() if read is not None}
    assert (len(reading.assets), len(columns)) == (112, 104)
    assert [title for title, read in columns.items() if "?" in read] == []
    assert columns["Genders by State"] == "ds num_boys num_girls state"
    assert columns["Deck.gl Polygons"] == "area contour population"
    assert columns["Gantt"] == "end_time phase priority project start_time status"
    assert all(problem.is_minor and "same uuid" in problem.cause for problem in reading.problems)
