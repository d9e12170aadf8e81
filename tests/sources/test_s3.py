"""The `s3` source through boto3: against moto, and against a double for faults."""

import sys

import pytest
from pydantic import ValidationError

from lakegraph.model.errors import BadConfig, DependencyUnavailable
from lakegraph.sources.s3 import bucket
from lakegraph.sources.s3.source import S3
from tests.services import s3
from tests.sources.reading import Reading

ORDERS = "sales/orders/part-0.csv"


@pytest.fixture(autouse=True)
def _context(monkeypatch, tmp_path):
    """Credentials that must not be found unasked, and nowhere else to look."""
    (file := tmp_path / "aws").write_text(
        "[default]\naws_access_key_id = in-file\naws_secret_access_key = x\n"
    )
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(file))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "in-environment")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "x")
    monkeypatch.delenv("AWS_PROFILE", raising=False)


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    server = s3.S3(tmp_path_factory.mktemp("s3"))
    keys = ["raw/orders/_delta_log/0.json", "curated/customers/ssn=1/part-0.parquet"]
    keys += ["raw/unlisted/part-0.csv", "raw/stray.csv", "stray.csv"]
    server.fill("lake", [*(f"wh/{key}" for key in keys), "landing/clicks/day=1/a.json"])
    yield server
    server.stop()


@pytest.fixture
def double():
    with s3.Listings([ORDERS]) as server:
        yield server


def read(server, **settings):
    return Reading(S3, **{"url": server.url, "bucket": "shop", **settings})


@pytest.mark.services
@pytest.mark.xdist_group("moto")
class TestOnMoto:
    @pytest.mark.parametrize("page_size", [2, 1000])
    def test_each_logical_table_is_one_listed_dataset(self, moto, monkeypatch, page_size):
        monkeypatch.setattr(bucket, "PAGE_SIZE", page_size)
        keys = [f"wh/events/day={day}/hour=0/part-0.orc" for day in range(5)]
        keys += [f"wh/delta/{name}" for name in ("A/a", "B/b", "C/c", "_delta_log/0.json")]
        keys += ["wh/ice/data/a.parquet", "wh/ice/metadata/00001-a.metadata.json"]
        keys += ["wh/events/rejects/part-0.csv", "wh/a b+ç%.csv", "wh/_SUCCESS.crc", "else/x.csv"]
        moto.fill(name := f"shop-{page_size}", keys)
        reading = read(moto, bucket=name, prefix="wh", **s3.KEYS)
        names = ["a b+ç%.csv", "delta", "events", "events/rejects", "ice"]
        assert sorted(reading.datasets) == [f"/wh/{each}" for each in names]
        events = reading.datasets["/wh/events"]
        assert [column.name for column in events.columns] == ["day", "hour"]
        assert events.is_listed and not events.has_all_columns
        assert not reading.problems and not reading.edges and reading.snapshots

    def test_a_missing_bucket_is_not_an_empty_one(self, moto):
        with pytest.raises(DependencyUnavailable, match="no such bucket"):
            read(moto, bucket="absent", **s3.KEYS)

    def test_a_path_in_the_lake_is_the_engines_table_or_hidden(self, moto, start):
        source = {"kind": "s3", "url": moto.url, "bucket": "lake", "sync_interval_seconds": 0}
        gateway = start(sources={"files": source | s3.KEYS})
        assert {each["state"] for each in gateway.admin.sync()} == {"SUCCEEDED"}

        def found(client, path):
            query = """query($name: String!) { openLineageDataset(namespace: "s3a://lake",
                name: $name) { __typename qualifiedName } }"""
            return client.ask(query, name=path)

        orders = {"__typename": "Table", "qualifiedName": "lake.raw.orders"}
        assert found(gateway.member, "wh/raw/orders") == orders
        analyst = gateway.analyst
        for path in ("wh/raw/orders", "wh/raw/unlisted", "wh/raw/stray.csv", "wh/stray.csv"):
            assert found(analyst, path) is None
        seen = analyst.listed("DATASET")
        assert [name for name in seen if "/" in name or "raw" in name] == ["lake/landing/clicks"]
        assert analyst.columns("lake.curated.customers") == ["id", "Email", "address"]
        assert analyst.columns({"name": "lake/landing/clicks"}) == ["day"]


@pytest.mark.parametrize(
    ("settings", "signer"),
    [({}, None), (s3.KEYS, "test-key"), ({"use_ambient_credentials": True}, "in-environment")],
)
def test_ambient_credentials_are_used_only_when_asked_for(double, settings, signer):
    read(double, **settings)
    signatures = {request.headers["Authorization"] for request in double.requests}
    assert {each and each.split("=")[1].split("/")[0] for each in signatures} == {signer}


def test_a_profile_in_the_environment_is_ignored(double, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert list(read(double).datasets) == ["/sales/orders"]


def test_a_denied_folder_is_named_and_holds_everything_back(double):
    double.keys |= {f"hr{letter}{more}/pay.csv" for letter in "abcde" for more in "abcde"}
    double.denied = ("hr",)
    reading = read(double)
    assert list(reading.datasets) == ["/sales/orders"]
    first, *_, last = reading.problems
    assert (first.place, len(reading.problems)) == ("s3://shop/hraa", 21)
    assert (last.cause, last.about) == ("Folders whose listing was denied: 25.", ())
    assert {(each.part, each.is_minor) for each in reading.problems} == {(None, False)}
    assert not read(double, exclude=["hr*"]).problems


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (s3.refusal(403, "AccessDenied"), "s3:ListBucket"),
        (s3.refusal(403, "SignatureDoesNotMatch"), "refused the credentials"),
        (s3.refusal(418, "Teapot"), "answered 418"),
        ((200, b"<html><body>Sign in</body></html>"), "not a listing"),
        ((200, b"<R><IsTruncated>true</IsTruncated></R>"), "does not move on"),
    ],
)
def test_a_failed_listing_is_not_an_empty_one(double, reply, message):
    double.fault = lambda _: reply
    with pytest.raises(DependencyUnavailable, match=message):
        read(double, **s3.KEYS)


@pytest.mark.parametrize("ignored", ["continuation-token", "start-after"])
def test_a_server_that_repeats_a_page_is_given_up_on(double, monkeypatch, ignored):
    monkeypatch.setattr(bucket, "PAGE_SIZE", 1)
    double.keys |= {"a.csv", "d=1/a.csv"}
    double.fault = lambda request: request.query.pop(ignored, None) and None
    with pytest.raises(DependencyUnavailable, match="does not move on"):
        read(double)


def test_a_prefix_with_no_table_is_pointed_out(double):
    (problem,) = read(double, prefix="sale").problems
    assert problem.is_minor and "prefix" in problem.cause


def test_without_boto3_the_message_names_the_extra(double, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(BadConfig, match="`s3` extra"):
        read(double)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bucket": "s3://shop/sales"}, "only the bucket's name"),
        ({"prefix": "s3://shop/sales"}, "a folder in the bucket"),
        ({"access_key_id": "k"}, "both needed"),
        ({"use_ambient_credentials": True, **s3.KEYS}, "together with keys"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        S3.settings.model_validate({"kind": "s3", "bucket": "shop", **settings})


def test_an_engines_table_outlives_its_path(double, start):
    double.keys = {"wh/raw/orders/_delta_log/0.json", "landing/a.csv", "landing/b.csv"}
    source = {"kind": "s3", "url": double.url, "bucket": "lake", "sync_interval_seconds": 0}
    admin = start(sources={"files": source}).admin
    admin.sync()
    before = set(admin.listed("DATASET"))
    double.keys = {"landing/a.csv"}
    admin.sync()
    assert before - set(admin.listed("DATASET")) == {"lake/landing/b.csv"}
    assert admin.table("lake.raw.orders")
