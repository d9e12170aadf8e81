"""The properties that each release of Trino is sent. Only 434 runs in the tests."""

import pytest

from lakegraph.model.errors import BadInput
from tests.connections.test_trino_binder import FORMATS, HIVE, ICEBERG, blueprint
from tests.services.iceberg_rest import CLIENT

METASTORE = {"host": "hms.example"}
REST = {"url": "https://lake.example"}
GLUE = {"region": "eu-west-1", "access_key_id": "a", "secret_access_key": "b"}
ROLE = {"role_arn": "arn:aws:iam::123456789012:role/reader"}
ANYWHERE = {"s3.region": "us-east-1", "s3.cross-region-access": "true"}


def sent(release, kind, settings, table_format=None, **given):
    return blueprint(kind, settings, table_format, engine_version=release, **given).properties


def storage(properties):
    return {key: value for key, value in properties.items() if key.startswith(("fs.", "s3."))}


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        (434, {}),
        (457, {}),
        (458, {"fs.native-s3.enabled": "true", "s3.region": "us-east-1"}),
        (474, {"fs.native-s3.enabled": "true", "s3.region": "us-east-1"}),
        (475, {"fs.native-s3.enabled": "true", **ANYWHERE}),
        (480, {"fs.native-s3.enabled": "true", **ANYWHERE}),
        (481, {"fs.s3.enabled": "true", **ANYWHERE}),
        (None, {"fs.s3.enabled": "true", **ANYWHERE}),
    ],
)
def test_a_catalog_with_no_storage_settings_has_a_file_system(release, expected):
    assert storage(sent(release, "iceberg", REST)) == expected
    for table_format in FORMATS:
        assert storage(sent(release, "hive", METASTORE, table_format)) == expected


def test_the_file_system_that_an_admin_chooses_replaces_the_default():
    hadoop = {"fs.hadoop.enabled": "true"}
    assert storage(sent(483, "hive", METASTORE, HIVE, properties=hadoop)) == hadoop
    also_s3 = METASTORE | {"storage_region": "eu-west-1"}
    assert storage(sent(483, "hive", also_s3, HIVE, properties=hadoop)) == hadoop | {
        "fs.s3.enabled": "true",
        "s3.region": "eu-west-1",
    }


@pytest.mark.parametrize(
    ("old", "new", "since"),
    [
        ("fs.native-s3.enabled", "fs.s3.enabled", 481),
        ("fs.native-gcs.enabled", "fs.gcs.enabled", 481),
        ("fs.native-azure.enabled", "fs.azure.enabled", 481),
        ("parquet.writer.block-size", "parquet.writer.row-group-size", 482),
        ("iceberg.expire_snapshots.min-retention", "iceberg.expire-snapshots.min-retention", 464),
        (
            "iceberg.remove_orphan_files.min-retention",
            "iceberg.remove-orphan-files.min-retention",
            464,
        ),
    ],
)
def test_a_renamed_property_is_taken_by_either_name_and_sent_by_the_servers(old, new, since):
    for given in (old, new):
        for release, name in ((since - 1, old), (since, new)):
            properties = sent(release, "iceberg", REST, properties={given: "1"})
            assert {key: properties[key] for key in properties.keys() & {old, new}} == {name: "1"}
    with pytest.raises(BadInput, match="twice"):
        sent(since, "iceberg", REST, properties={old: "1", new: "2"})


def test_a_role_for_s3_comes_with_its_auth_type_since_483():
    def auth_type(release, settings):
        return sent(release, "glue", GLUE | settings, ICEBERG).get("s3.auth-type")

    assert [auth_type(release, ROLE) for release in (434, 482, 483)] == [None, None, "IAM_ROLE"]
    # Trino refuses that type without a role, and a key for the store takes the role's place.
    storage_key = {"storage_access_key_id": "c", "storage_secret_access_key": "d"}
    assert [auth_type(483, settings) for settings in ({}, ROLE | storage_key)] == [None, None]


def test_an_outside_issuer_is_not_asked_to_exchange_tokens_since_479():
    def exchange(release, settings):
        properties = sent(release, "iceberg", REST | settings)
        return properties.get("iceberg.rest-catalog.oauth2.token-exchange-enabled")

    keycloak = CLIENT | {"token_url": "https://id.example/token"}
    assert [exchange(release, keycloak) for release in (478, 479)] == [None, "false"]
    assert [exchange(479, settings) for settings in (CLIENT, {"token": "a"}, {})] == [None] * 3
