"""How DataHub's URNs, field paths, instances, environments and siblings become names."""

import pytest
from pydantic import ValidationError

from lakegraph.sources.datahub.names import DatasetNames
from lakegraph.sources.datahub.settings import DataHubSettings, Deployment
from lakegraph.sources.datahub.source import DATAHUB
from lakegraph.sources.datahub.urns import Urn, column_of, dataset_urn, field_in
from lakegraph.sources.records import ReportedName
from tests.services.datahub import sdk
from tests.sources import datahub_aspects as dh
from tests.sources.datahub_aspects import dataset, proposals
from tests.sources.reading import Reading


def names(*found, **settings):
    given = DataHubSettings(kind="datahub", url="https://gms", **settings)
    return DatasetNames(given, [Deployment(*each.split("/"), "PROD") for each in found])


def test_urns_are_read_and_built_as_the_official_client_does():
    builder, name = sdk("emitter.mce_builder"), "db.a,b (old).100%"
    text = builder.make_dataset_urn("mysql", name)

    assert dataset_urn("mysql", name, "PROD") == text
    assert Urn.parse(text).parts == ("mysql", name, "PROD")
    assert field_in(builder.make_schema_field_urn(text, "sum(a,b)")) == (
        Urn.parse(text),
        "sum(a,b)",
    )
    job = builder.make_data_job_urn("airflow", "d(1)", "t", "eu")
    assert Urn.parse(job).parts == ("airflow", "d(1)", "eu", "t")


@pytest.mark.parametrize(
    "text", [None, "", "urn:li:dataset:a", "urn:li:chart:(a,)", "urn:li:dataset:(a,b,PROD)"]
)
def test_a_malformed_urn_is_none(text):
    assert Urn.parse(text) is None


@pytest.mark.parametrize(
    ("path", "parts"),
    [
        ("address.city", ("address", "city")),
        ("[version=2.0].[type=struct].[type=array].a.[type=com.shop.Line].b", ("a", "b")),
        ("[version=2.0].[key=True].[type=int].id", ("id",)),
        ("[version=2.0].[type=string]", ()),
        ("size [cm]", ("size [cm]",)),
        ("no.", ("no.",)),
    ],
)
def test_a_field_path_of_either_version_is_a_column_and_its_members(path, parts):
    assert column_of(path) == parts


EU = {"namespaces": {"mysql/eu": "mysql://db"}}
NAMED = [
    (names(), dataset("db.s.t"), "postgres", "db.s.t"),
    (names(), dataset('db.say "a"%2C b'), "postgres", 'db."say ""a"", b"'),
    (names(), dataset("db.s.t", env="NON_PROD"), "postgres+non-prod", "db.s.t"),
    (names(env="dev"), dataset("db.s.t", env="DEV"), "postgres", "db.s.t"),
    (names(env="dev"), dataset("db.s.t"), "postgres+prod", "db.s.t"),
    (names("postgres/EU"), dataset("EU.db.s.t"), "postgres://eu", "db.s.t"),
    (names("postgres/eu"), dataset("eu.s.t"), "postgres", "eu.s.t"),
    (names("trino/a", "trino/b"), dataset("a.c.s.t", "trino"), "trino", "a.c.s.t"),
    (names("trino/a", "trino/"), dataset("a.c.s.t", "trino"), "trino", "a.c.s.t"),
    (names("kafka/main"), dataset("main.shop.Orders", "kafka"), "kafka://main", "shop.Orders"),
    (names("s3/a", "s3/b"), dataset("a.lake/x/y.csv", "s3"), "s3://lake", "x/y.csv"),
    (names(), dataset("lake", "s3"), "s3://lake", "/"),
    (names(), dataset("lake/y.csv", "s3", "DEV"), "s3+dev", '"lake/y.csv"'),
    (names(namespaces={"hdfs": "s3a://b"}), dataset("/y.csv", "hdfs"), "s3a://b", "/y.csv"),
    (names(), dataset("/data/x", "hdfs"), "hdfs", "/data/x"),
    (names(**EU), dataset("eu.shop.t", "mysql"), "mysql://db", "shop.t"),
    (names(**EU), dataset("shop.t", "mysql"), "mysql+prod", "shop.t"),
    (names(**EU), dataset("eu.shop.t", "mysql", "DEV"), "mysql+dev", "eu.shop.t"),
    (names("mysql/us", **EU), dataset("us.shop.t", "mysql"), "mysql", "us.shop.t"),
    (
        names("mysql/eu", namespaces={"mysql": "mysql://db"}),
        dataset("eu.s.t", "mysql"),
        "mysql://db",
        "s.t",
    ),
    (names(namespaces={"hive@dev": "hive://h"}), dataset("s.t", "hive", "DEV"), "hive://h", "s.t"),
    (names(namespaces={"hive@dev": "hive://h"}), dataset("s.t", "hive"), "hive+prod", "s.t"),
]


def urns_of(naming, name):
    return [urn.text for urn in naming.spellings(name) if naming.of(urn) == name]


@pytest.mark.parametrize(("naming", "urn", "namespace", "name"), NAMED)
def test_a_dataset_has_a_name_that_leads_back_to_its_urn(naming, urn, namespace, name):
    assert naming.of(Urn.parse(urn)) == (namespace, name)
    assert urn in urns_of(naming, ReportedName(namespace, name))


def test_a_name_leads_back_to_no_other_urn():
    assert urns_of(names(**EU), ReportedName("mysql://db", "s.t")) == [dataset("eu.s.t", "mysql")]
    assert urns_of(names(**EU), ReportedName("mysql://other", "s.t")) == []


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({}, "either url or path"),
        ({"url": "https://gms", "path": "a"}, "either url or path"),
        ({"url": "http://gms", "token": "t"}, "must use https"),
        ({"path": "a", "namespaces": {"/eu": "mysql://db"}}, "a key must look like"),
        ({"path": "a", "namespaces": {"a": "a://db", "a@DEV": "a://db"}}, "two environments"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        DataHubSettings(kind="datahub", **settings)


def test_an_instance_is_learnt_from_one_dataset_and_applies_to_the_ends_of_edges(tmp_path):
    known = proposals(
        dataset("eu.db.s.b"),
        dataPlatformInstance=dh.instance("postgres", "EU"),
        upstreamLineage=dh.upstreams(dataset("eu.db.s.a")),
    )
    project = proposals(
        dataset("shop.s.t", "bigquery"), dataPlatformInstance=dh.instance("bigquery", "shop")
    )
    reading = Reading(DATAHUB, dh.write(tmp_path / "a.json", known, project))

    assert reading.edges["db.s.a", "db.s.b"].origin.namespace == "postgres://eu"
    assert reading.datasets["shop.s.t"].name.namespace == "bigquery"
    assert reading.problems == []

    plain = proposals(dataset("db.s.b"), schemaMetadata=dh.schema("id"))
    reading = Reading(DATAHUB, dh.write(tmp_path / "a.json", known, plain))
    assert list(reading.edges) == [("eu.db.s.a", "eu.db.s.b")]
    assert "need a key in `namespaces`: postgres/eu." in reading.problems[0].cause


TABLE, NODE, HIVE = dataset("db.s.t", "trino"), dataset("db.s.t", "dbt"), dataset("s.t", "hive")


@pytest.mark.parametrize(
    ("pairs", "merged"),
    [
        ([(TABLE, HIVE), (TABLE, NODE)], 2),
        ([(dataset("db.s.t", "databricks"), dataset("lake/t", "delta-lake"))], 1),
        ([(TABLE, NODE), (dataset("db.s.report", "looker"), NODE)], 1),
        ([(dataset("copy.s.t", "trino"), NODE)], 0),
        ([(TABLE, NODE), (dataset("db.s.t"), NODE)], 0),
        ([(TABLE, HIVE), (dataset("other.s.t", "trino"), HIVE)], 0),
        ([(TABLE, dataset("s.t", "hive", "DEV"))], 0),
        ([(dataset("share.s.t", "snowflake"), dataset("db.s.t", "snowflake"))], 0),
        ([(TABLE, dataset("s.t", "kafka"))], 0),
    ],
)
def test_siblings_that_are_one_table_are_aliases_and_the_others_keep_their_edge(
    tmp_path, pairs, merged
):
    listed = {urn: [other for it, other in pairs if it == urn] for urn, _ in pairs}
    records = (
        proposals(urn, siblings=dh.siblings(*others), upstreamLineage=dh.upstreams(*others))
        for urn, others in listed.items()
    )
    reading = Reading(DATAHUB, dh.write(tmp_path / "a.json", *records))

    aliases = [each for record in reading.records for each in getattr(record, "symlinks", ())]
    assert (len(aliases), len(reading.edge_records)) == (merged, len(pairs) - merged)
    assert len(reading.problems) == len(pairs) - merged
