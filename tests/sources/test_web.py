"""The bounds that every source with an API shares, through the one that reads Kafka Connect."""

import gzip
import socket
import ssl
import threading
import time
import tracemalloc
from contextlib import contextmanager, suppress

import pytest

from lakegraph.model.errors import DependencyUnavailable, LimitExceeded
from lakegraph.model.limits import Limits
from lakegraph.runtime import retries
from tests.services.certificates import write_certificate
from tests.services.connect import Connect
from tests.sources.cases.case import SECRET
from tests.sources.kafka_configs import JDBC_SINK, read

MIB = 2**20
GZIP = {"Content-Encoding": "gzip"}
EMPTY = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}"


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0)
    with Connect() as double:
        double.add("load", "sink", JDBC_SINK)
        yield double


@contextmanager
def serving(answer, tls=None):
    """Gives a port on loopback, where `answer` is handed each request's connection."""

    def serve():
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with suppress(OSError), connection:
                peer = tls.wrap_socket(connection, server_side=True) if tls else connection
                with peer:
                    peer.recv(2**16)
                    answer(peer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def test_a_packed_reply_is_read_up_to_the_limit(connect):
    connect.fault = lambda _: (200, gzip.compress(b"{}".rjust(MIB)), GZIP)

    assert read(connect_url=connect.url, limits=Limits(reply_bytes=MIB)).problems == []
    with pytest.raises(LimitExceeded, match="reply_bytes"):
        read(connect_url=connect.url, limits=Limits(reply_bytes=MIB - 1))


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_a_reply_over_the_limit_is_refused_before_it_is_held(connect, layers):
    body, headers = b" " * 40 * MIB, {"Content-Encoding": ", ".join(["gzip"] * layers)}
    for _ in range(layers):
        body = gzip.compress(body)
    connect.fault = lambda _: (200, body, headers)

    tracemalloc.start()
    try:
        with pytest.raises(DependencyUnavailable if layers > 1 else LimitExceeded):
            read(connect_url=connect.url, limits=Limits(reply_bytes=MIB))
        assert tracemalloc.get_traced_memory()[1] < 20 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("body", [b"{}", gzip.compress(b"{}") + b"more"], ids=["plain", "longer"])
def test_damaged_gzip_is_named(connect, body):
    connect.fault = lambda _: (200, body, GZIP)

    with pytest.raises(DependencyUnavailable, match="damaged gzip"):
        read(connect_url=connect.url)


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [
        (503, {}, 3),
        (429, {"Retry-After": 0}, 3),
        (429, {"Retry-After": 3600}, 1),
        (401, {}, 1),
    ],
)
def test_only_a_brief_fault_is_tried_again_and_not_for_ever(connect, status, headers, attempts):
    connect.fault = lambda _: (status, {}, headers)
    with pytest.raises(DependencyUnavailable, match=f"answered {status}"):
        read(connect_url=connect.url)

    assert len(connect.requests) == attempts


def test_a_fault_that_passes_costs_nothing(connect):
    faults = [(502, b""), (504, b"")]
    connect.fault = lambda _: faults and faults.pop()

    assert list(read(connect_url=connect.url).defined) == ["load"]


def test_a_secret_does_not_follow_a_redirect(connect):
    with Connect() as other, pytest.raises(DependencyUnavailable, match="not followed"):
        connect.fault = lambda _: (307, b"", {"Location": f"{other.url}/connectors"})
        read(connect_url=connect.url, connect_token=SECRET)

    assert other.requests == []


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        (b"", b""),
        (b"HTTP/1.1 200 OK\r\n\r\n", b" "),
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n\x1f\x8b\x08\x08" + bytes(6), b"a"),
        (b"HTTP/1.1 200 OK\r\nServer: ", b"a"),
    ],
    ids=["silent", "body", "gzip", "headers"],
)
def test_a_reply_that_never_ends_is_given_up(start, drop):
    ran_out = threading.Event()

    def drip(peer):
        peer.sendall(start)
        for _ in range(500):
            time.sleep(0.02)
            peer.sendall(drop)
        ran_out.set()

    with serving(drip) as port, pytest.raises(DependencyUnavailable, match=r"within 0\.2 s"):
        read(connect_url=f"http://127.0.0.1:{port}", timeout_seconds=0.2)

    assert not ran_out.is_set()


def test_a_server_is_trusted_only_by_its_certificate(tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    authority, own = write_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own)
    (junk := tmp_path / "junk.pem").write_text("no certificate")

    with serving(lambda peer: peer.sendall(EMPTY), tls) as port:
        url = f"https://127.0.0.1:{port}"
        assert read(connect_url=url, ca_file=authority).problems == []
        for more, words in (({}, "not trusted"), ({"ca_file": junk}, "holds no certificate")):
            with pytest.raises(DependencyUnavailable, match=words):
                read(connect_url=url, **more)
