"""Reading GMS in full and by its change log, against a double that the official client accepts."""

import json
import random
from dataclasses import replace

import pytest

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.runtime.http import HttpError
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.datahub.entities import TYPES
from lakegraph.sources.datahub.gms import ENTITIES, Gms
from lakegraph.sources.datahub.settings import DataHubSettings
from lakegraph.sources.datahub.source import DATAHUB
from lakegraph.sources.records import Changes, Checkpoint
from tests.services.datahub import TOPIC, DataHub, aspects_of, sdk
from tests.sources import datahub_aspects as dh
from tests.sources.datahub_aspects import dataset
from tests.sources.reading import Reading

A, B, C = map(dataset, "abc")
DAY = 86_400


@pytest.fixture
def gms():
    with DataHub(token="t0ken") as double:
        double.put(A, status=dh.LIVE)
        double.put(B, upstreamLineage=dh.upstreams(A))
        yield double


class Mirror:
    """Reads as the gateway does, and keeps what each part last said."""

    def __init__(self, gms, **settings):
        self.settings = {"url": gms.url, "token": gms.token} | settings
        self.checkpoint, self.said, self.now = None, {}, 0

    def time(self):
        return self.now

    def read(self, after=0):
        self.now += after
        context = ReadContext(Limits(), checkpoint=self.checkpoint)
        reading = Reading(DATAHUB, context=context, **self.settings)
        *records, end, checkpoint = reading.records
        assert isinstance(checkpoint, Checkpoint)
        self.checkpoint = json.loads(json.dumps(checkpoint.value))
        for part in end.parts if isinstance(end, Changes) else list(self.said):
            self.said.pop(part, None)
        for record in (each for each in records if hasattr(each, "part")):
            timeless = replace(record, at=None) if hasattr(record, "at") else record
            self.said.setdefault(record.part, []).append(timeless)
        return reading


@pytest.fixture
def mirror(gms, monkeypatch):
    monkeypatch.setattr("lakegraph.sources.datahub.source.time", mirror := Mirror(gms))
    return mirror


def test_the_official_client_writes_to_the_double_and_reads_from_it(gms):
    classes, client = sdk("metadata.schema_classes"), sdk("ingestion.graph.client")
    config = client.DatahubClientConfig(server=gms.url, token=gms.token, openapi_ingestion=True)
    tagged = classes.GlobalTagsClass([classes.TagAssociationClass("urn:li:tag:pii")])
    proposal = sdk("emitter.mcp").MetadataChangeProposalWrapper(entityUrn=C, aspect=tagged)
    with client.DataHubGraph(config) as graph:
        events = sdk("ingestion.source.unstructured.event_consumer").DocumentEventConsumer(
            graph, "test", [TOPIC], reset_offsets=True
        )
        events.offset_ids[TOPIC] = events.get_current_offset(TOPIC)
        graph.emit_mcp(proposal)
        found = graph.get_entities("dataset", [A, C], ["globalTags"], with_system_metadata=True)
        page = graph.scroll_entities(entity_names=["dataset"], aspects=["status"], count=2)
        (event,) = events.poll_events(TOPIC)

    value, metadata = found.pop(C)["globalTags"]
    assert (value, metadata.version, found) == (tagged, "1", {})
    assert (list(page.entities), bool(page.scroll_id)) == ([A], True)
    assert json.loads(event["value"])["entityUrn"] == {"string": C}
    assert Mirror(gms).read().datasets["c"].tags == ["pii"]


def test_the_double_writes_only_what_fits_and_only_over_the_version_that_was_read(gms):
    with Gms(DataHubSettings(kind="datahub", url=gms.url, token=gms.token), Limits()) as client:

        def written(value, version):
            body = [
                {"urn": A, "globalTags": {"value": value, "headers": {"If-Version-Match": version}}}
            ]
            try:
                return client.request(
                    "POST", f"{ENTITIES}/dataset?async=false", body=body
                ).status_code
            except HttpError as refusal:
                return refusal.status

        tries = [("a", "1"), ("a", "-1"), ("b", "-1"), ("b", "1")]
        assert [written(dh.tags(tag), version) for tag, version in tries] == [412, 200, 412, 200]
        assert [written(value, "2") for value in ({"tags": ["a"]}, {"tag": []}, {})] == [400] * 3
        ((_, aspects),) = client.batch_get("dataset", [A, B], ["globalTags"], versioned=True)
    assert aspects == {"globalTags": (dh.tags("b"), "2")}


def test_every_aspect_that_is_asked_for_is_one_that_its_type_has():
    assert [
        (n, a) for n, type_ in TYPES.items() for a in type_.aspects if a not in aspects_of(n)
    ] == []


def test_a_listing_is_paged_past_a_page_with_nothing_to_say(gms, mirror):
    gms.largest_page = 1
    gms.put(dataset("aa"), subTypes={"typeNames": ["View"]})

    assert list(mirror.read().datasets) == ["a", "b"]


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ((200, {"entities": [{"urn": A}], "scrollId": "x"}), "repeats a page"),
        ((200, {"error": "no"}), "no list of entities"),
        ((200, {"entities": []}), "lists nothing"),
        ((200, b"<html>"), "not JSON"),
        ((403, {}), "Check what the account is allowed"),
    ],
)
def test_a_bad_listing_fails_and_never_looks_empty(gms, mirror, reply, complaint):
    mirror.read()
    gms.fault = lambda request: reply if "scroll" in request.parts else None

    with pytest.raises(DependencyUnavailable, match=complaint):
        mirror.read(after=DAY)


def test_an_entity_with_a_malformed_urn_is_a_warning(gms, mirror):
    gms.fault = lambda r: (200, {"entities": [{"urn": "a"}]}) if "scroll" in r.parts else None

    assert [each.is_minor for each in mirror.read().problems] == [True]


def test_a_wrong_token_is_told(gms):
    with pytest.raises(DependencyUnavailable, match="Check the credentials"):
        Mirror(gms, token="other").read()


def test_only_what_changed_is_read_until_a_full_reading_is_due(gms, mirror, monkeypatch):
    monkeypatch.setattr("lakegraph.sources.datahub.gms.EVENTS_PER_POLL", 1)
    assert mirror.read().snapshots
    assert mirror.read(after=900).snapshots
    gms.put(C, upstreamLineage=dh.upstreams(B))
    gms.put(B, subTypes={"typeNames": ["View"]})
    gms.delete(A)
    gms.requests.clear()

    reading = mirror.read(after=900)
    assert (list(reading.datasets), reading.records[-2]) == (["c"], Changes({A, C}))
    assert not any("scroll" in each.parts for each in gms.requests)
    assert mirror.read(after=900).records[0] == Changes(set())
    assert mirror.read(after=DAY).snapshots


def test_an_entity_that_the_search_index_lacks_is_neither_missed_nor_removed(gms, mirror):
    gms.unindexed = {B, C}
    mirror.read()
    gms.unindexed = {C}
    mirror.read(after=900)
    assert mirror.said.keys() == {A, B}

    mirror.read(after=DAY - 20)
    gms.put(C, status=dh.LIVE)
    assert not mirror.read(after=10).snapshots
    assert mirror.read(after=10).snapshots
    assert mirror.said.keys() == {A, B, C}


@pytest.mark.parametrize("status", [403, 404])
def test_without_the_change_log_every_reading_is_full_and_says_so(gms, mirror, status):
    gms.poll_refusal = status
    mirror.read()
    reading = mirror.read()

    assert reading.snapshots
    assert [(each.is_minor, str(status) in each.cause) for each in reading.problems] == [
        (True, True)
    ]
    assert Mirror(gms, full_read_interval_seconds=0).read().problems == []


@pytest.mark.parametrize("cause", ["too many events", "a lost offset", "a refused URN"])
def test_a_change_log_that_cannot_be_followed_leads_to_a_full_reading(
    gms, mirror, monkeypatch, cause
):
    mirror.read()
    gms.put(C, status=dh.LIVE, globalTags=dh.tags("a"))
    if cause == "too many events":
        monkeypatch.setattr("lakegraph.sources.datahub.gms.EVENTS_PER_POLL", 1)
        monkeypatch.setattr("lakegraph.sources.datahub.gms.MAX_EVENTS", 1)
    elif cause == "a lost offset":
        mirror.checkpoint["trail"] = [[0, "lost"]]
    else:
        gms.fault = lambda request: (400, {}) if "batchGet" in request.parts else None

    assert mirror.read().snapshots
    assert C in mirror.said
    assert not mirror.read().snapshots


def test_reading_changes_comes_to_the_same_as_reading_everything(gms, mirror):
    chance = random.Random(3)
    tables = [dataset("db.s.t", platform) for platform in ("trino", "dbt", "postgres")]
    tables += [dataset("eu.db.s.t"), A, B]

    def change():
        one, other = chance.sample(tables, 2)
        columns = [dh.mapped((other, "x"), (one, "y"))]
        urn, aspect, value = chance.choice(
            [
                *[(one, "upstreamLineage", dh.upstreams(other, columns=columns))] * 4,
                *[(one, "globalTags", dh.tags(chance.choice("ab")))] * 2,
                (one, "structuredProperties", dh.tier(chance.random())),
                (one, "siblings", dh.siblings(other)),
                (one, "status", chance.choice([dh.LIVE, dh.REMOVED])),
                (tables[3], "dataPlatformInstance", dh.instance("postgres", "eu")),
                (dh.JOB, "dataJobInputOutput", dh.in_out([one], [other])),
                (dh.CHART, "inputFields", dh.reads(one, "x")),
                (dh.MODEL, "mlModelProperties", {"trainingJobs": chance.choice([[], [dh.JOB]])}),
                ("urn:li:tag:a", "tagProperties", {"name": chance.choice("AB")}),
                (dh.TIER, "propertyDefinition", dh.definition("Tier")),
            ]
        )
        gms.put(urn, **{aspect: value})

    mirror.read()
    partial = 0
    for _ in range(25):
        change()
        change()
        if not mirror.read(after=1).snapshots:
            partial += 1
            (fresh := Mirror(gms)).read()
            assert mirror.said == fresh.said
    assert partial >= 8
