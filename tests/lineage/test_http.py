import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.events import dataset, ends, event, jobs, outside
from tests.harness.gateway import only_error

ONE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"
GOOD = event("j", [outside("a")], [outside("b")])
BAD_EVENTS = [
    ("text", "must be a JSON object"),
    ({"metadata": {}}, "neither `job` nor `dataset`"),
    (GOOD | {"eventTime": None}, "`eventTime` is missing"),
    (GOOD | {"eventTime": "01/02/2024"}, "`eventTime` must look like"),
    (GOOD | {"eventTime": (datetime.now(UTC) + timedelta(days=2)).isoformat()}, "in the future"),
    (GOOD | {"eventTime": "0001-01-01T00:00:00+05:00"}, "`eventTime`"),
    (GOOD | {"eventType": "FINISHED"}, "`eventType` must be one of"),
    (GOOD | {"run": {}}, "`run.runId` is missing"),
    (GOOD | {"job": {"namespace": "etl", "name": " "}}, "`job.name` must be a string"),
    (GOOD | {"job": {"namespace": "etl", "name": "a\0b"}}, "`job.name` holds a NUL"),
    (GOOD | {"job": {"namespace": "etl", "name": "\ud800"}}, "not UTF-8"),
    (GOOD | {"inputs": {}}, "`inputs` must be an array"),
    (GOOD | {"outputs": [outside("b"), {"name": "c"}]}, "`outputs[1].namespace` is missing"),
    (GOOD | {"outputs": [outside("b" * 2001)]}, "longer than 2,000"),
]


def send(gateway, path, body, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return gateway.http.post(
        path, content=content, headers=gateway.user("bot", "ingester").headers | headers
    )


def test_a_bad_event_is_a_400_that_names_the_place(gateway):
    for bad, cause in BAD_EVENTS:
        reply = send(gateway, ONE, bad)
        assert reply.status_code == 400
        assert cause in only_error(reply.json())["message"]
    assert jobs(gateway.admin) == {}


def test_a_batch_keeps_its_good_events_and_reports_the_bad(gateway):
    reply = send(gateway, BATCH, [GOOD, *(bad for bad, _ in BAD_EVENTS), event("k")]).json()

    assert reply["status"] == "partial_success"
    assert (reply["summary"]["successful"], reply["summary"]["failed"]) == (2, len(BAD_EVENTS))
    for index, (failure, (_, cause)) in enumerate(
        zip(reply["failed_events"], BAD_EVENTS, strict=True), 1
    ):
        assert failure["index"] == index
        assert cause in failure["reason"]
    assert sorted(jobs(gateway.admin)) == ["j", "k"]


@pytest.mark.parametrize(("path", "body"), [(ONE, GOOD), (BATCH, [GOOD])])
def test_a_gzipped_body_with_a_byte_order_mark_is_read(gateway, path, body):
    compressed = gzip.compress(json.dumps(body).encode("utf-8-sig"))

    assert send(gateway, path, compressed, Content_Encoding="gzip").status_code == 200
    assert ends(gateway.member, "j") == (["a"], ["b"])


def test_a_body_that_cannot_be_read_is_refused_with_its_cause(start):
    gateway = start(limits={"event_request_bytes": 20_000})
    compressed = {"Content_Encoding": "gzip"}

    for path, body, headers, status, cause in (
        (ONE, b'{"job":\n oops}', {}, 400, "line 2 column 2"),
        (ONE, b"[" * 15_000, {}, 400, "not JSON"),
        (ONE, [GOOD], {}, 400, BATCH),
        (BATCH, GOOD, {}, 400, "an array"),
        (ONE, gzip.compress(b"{}")[:-4], compressed, 400, "gzip data is damaged"),
        (ONE, GOOD, {"Content_Encoding": "br"}, 415, "gzip"),
        (ONE, b" " * 20_001, {}, 413, "event_request_bytes"),
        (ONE, gzip.compress(b" " * 5_000_000), compressed, 413, "event_request_bytes"),
    ):
        reply = send(gateway, path, body, **headers)
        assert reply.status_code == status
        assert cause in only_error(reply.json())["message"]


def test_what_strays_from_the_specification_is_still_accepted(gateway):
    odd_facets = {
        "schema": {"fields": [None, {"name": None}, 3]},
        "symlinks": {"identifiers": "x"},
        "documentation": None,
    }
    gateway.admin.post(
        {
            "eventTime": "2025-01-01 10:00:00.5",
            "job": {"namespace": "n", "name": "no zone"},
            "run": {"runId": "1", "facets": None},
        },
        event(
            "odd",
            outputs=[outside("b", **odd_facets)],
            kind="complete",
            sql={"query": "a\0b"},
            jobType=[],
        )
        | {"inputs": None},
        event("self", parent="self"),
    )

    assert jobs(gateway.member, "runs { totalCount }").keys() == {"no zone", "odd", "self"}


def test_the_longest_and_strangest_names_are_stored_whole(gateway):
    long = "".join(chr(0x4E00 + number * 7 % 9000) for number in range(2000))
    strange = ["/", ".", '"', "a..b", "%2E", "(,)", "{x}\\", "NULL", "table/"]
    namespaces = [long, "s3://", "file", ":", "aws:glue:", "kafka://", "jdbc:", "(,)"]
    gateway.admin.post(
        event(
            long,
            [dataset(name, ns) for name in (long, *strange) for ns in namespaces],
            run="r",
            parent=long[::-1],
        )
    )
    inputs = jobs(gateway.member, "inputs { nodes { id } }")[long]["inputs"]["nodes"]

    assert len(inputs) > 60
    for each in inputs:
        assert gateway.member.get(each, "id") == each


def test_facets_that_are_not_used_are_not_kept(launch, tmp_path):
    gateway = launch()
    secretive = event(
        "j",
        [dataset("t", "mysql://user:hunter2@db", dataSource={"uri": "hunter2"})],
        config={"password": "hunter2"},
    )
    gateway.admin.post(secretive)

    assert ends(gateway.member, "j")[0] == ["t"]
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("lakegraph.db*"))
