"""What is MySQL's and MariaDB's own, on a real server of each."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pymysql
import pytest
from pymysql.constants import CLIENT

from lakegraph.model.entities import Readability
from lakegraph.model.errors import BadInput, StatementFailed, Timeout
from lakegraph.model.quality import (
    AcceptedValuesRule,
    PatternRule,
    RangeRule,
    ReferencesRule,
    UniqueRule,
)
from lakegraph.runtime.deadline import Call
from tests.connections.asking import Table, call, connected, rows_of
from tests.connections.cases import on_server

BOTH = pytest.mark.parametrize("kind", [on_server("mysql"), on_server("mariadb")])
# For each: a value, the type as described, and the value as shown.
TYPES = {
    "tinyint(1)": ("2", "tinyint", "2"),
    "int unsigned": ("4294967295", "bigint", "4294967295"),
    "bigint unsigned": (str(2**64 - 1), "decimal(20,0)", str(2**64 - 1)),
    "decimal(40,10)": ("1e-10", "decimal(40,10)", "0.0000000001"),
    "double": ("0.1e0 + 0.2e0", "double", "0.30000000000000004"),
    "year": ("2024", "smallint", "2024"),
    "date": ("'0000-00-00'", "date", "0000-00-00"),
    "time(3)": ("'-100:00:00.5'", "time(3)", "-100:00:00.500"),
    "enum('z', 'a)')": ("'a)'", "varchar", "a)"),
    "set('x', 'y')": ("'y,x'", "varchar", "x,y"),
    "binary(2)": ("'a'", "varbinary", "0x6100"),
    "bit(8)": ("b'101'", "bit(8)", "0x05"),
}


@pytest.fixture
def site(kind, sites):
    return sites(kind)


@pytest.fixture
def client(kind, site):
    with connected(kind, site.settings) as client:
        yield client


@BOTH
def test_its_own_types_are_described_shown_and_compared(client, site):
    declared = ", ".join(f"c{at} {own}" for at, own in enumerate(TYPES))
    values, types, shown = map(list, zip(*TYPES.values(), strict=True))
    site.run(f"CREATE TABLE own.kinds ({declared}); INSERT own.kinds VALUES ({', '.join(values)})")
    table = Table(client, "own", "kinds")
    assert (list(table.types.values()), table.preview()) == (types, [shown])
    rules = {
        "largest": (AcceptedValuesRule, {"column": "c2", "values": [str(2**64 - 2)]}),
        "short year": (AcceptedValuesRule, {"column": "c5", "values": ["24"]}),
        "no day": (RangeRule, {"column": "c6", "min": "1900-01-01", "max": None}),
        "no time of day": (RangeRule, {"column": "c7", "min": "00:00", "max": None}),
        "enum by its text": (RangeRule, {"column": "c8", "min": "z", "max": None}),
    }
    assert table.judge(rules) == dict.fromkeys(rules, 1)


@BOTH
def test_long_texts_that_differ_only_at_their_ends_are_told_apart(client, site):
    rows = ", ".join(f"(1, concat(repeat('a', 70000), '{end}'))" for end in "xyXx")
    site.run(f"CREATE TABLE own.long (n int, body longtext); INSERT own.long VALUES {rows}")
    rules = {
        "one": (UniqueRule, {"columns": ["body"]}),
        "two": (UniqueRule, {"columns": ["n", "body"]}),
        "own": (ReferencesRule, {"column": "body", "to": "long", "to_column": "body"}),
    }
    assert Table(client, "own", "long").judge(rules) == {"one": 1, "two": 1, "own": 0}


@BOTH
def test_a_regex_that_gives_up_gets_no_verdict(client, site):
    site.run("CREATE TABLE own.hard AS SELECT concat(repeat('a', 40), '!b') AS body")
    with pytest.raises(StatementFailed):
        Table(client, "own", "hard").failing(PatternRule, column="body", regex="^(a+)+b|!")


@BOTH
def test_names_are_exact_and_a_broken_view_is_marked(client, site):
    site.run("""
        CREATE TABLE own.twin (small int); CREATE TABLE own.Twin (large int);
        CREATE TABLE own.gone (id int); CREATE VIEW own.lost AS SELECT id FROM own.gone;
        DROP TABLE own.gone
    """)
    assert list(Table(client, "own", "Twin").types) == ["large"]
    assert Table(client, "own", "lost").info.readability is Readability.BROKEN
    assert client.describe(call(), "own", ["TWIN", "twin ", "😀"]) == []
    assert [client.tables(call(), schema) for schema in ("OWN", "own ", "😀")] == [[], [], []]


@BOTH
def test_a_session_that_the_server_ended_is_replaced(client, site):
    ((session,),) = rows_of(client, "SELECT connection_id()")
    site.run(f"KILL {session}")
    assert "shop" in client.schemas(call())


@BOTH
def test_a_lower_time_limit_of_the_servers_own_is_kept(kind, client, site):
    limit, low = ("max_execution_time", 200) if kind == "mysql" else ("max_statement_time", 0.2)
    client.test(call())
    site.run(f"SET GLOBAL {limit} = {low}")
    try:
        with pytest.raises(Timeout, match="own time limit"):
            rows_of(client, f"{site.endless_sql} WHERE rand() > 1")
    finally:
        site.run(f"SET GLOBAL {limit} = 0")


@BOTH
def test_tls_is_as_it_was_asked_for(kind, site):
    def cipher(**keys):
        with connected(kind, {**site.settings, "ca_file": None, **keys}) as client:
            return rows_of(client, "SHOW STATUS LIKE 'Ssl_cipher'")[0][1]

    assert cipher(tls="encrypt")
    assert not cipher(tls="off")
    with pytest.raises(pymysql.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        cipher()


@BOTH
def test_the_other_of_the_two_kinds_is_named(kind, site):
    (other,) = {"mysql", "mariadb"} - {kind}
    with connected(other, site.settings) as client, pytest.raises(BadInput, match=f"kind {kind}"):
        client.test(call())


@contextmanager
def scripted_server(*replies):
    """Offers no TLS, and sends these replies in turn. Gives its keys, and all that it was sent."""
    flags = CLIENT.PROTOCOL_41 | CLIENT.SECURE_CONNECTION | CLIENT.LOCAL_FILES
    greeting = b"\n9.0.0\0" + struct.pack("<I8sxHBHHB10x13s", 1, b"s" * 8, flags, 45, 0, 0, 21, b"")

    def serve():
        with listener.accept()[0] as line, line.makefile("rb") as packets:
            heard, number = b"", 0
            for reply in (greeting, *replies):
                line.sendall(len(reply).to_bytes(3, "little") + bytes([number]) + reply)
                if not (head := packets.read(4)):
                    break
                heard += packets.read(int.from_bytes(head[:3], "little"))
                number = head[3] + 1
            return heard

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(10)
        host, port = listener.getsockname()
        yield {"host": host, "port": port, "user": "reader", "password": "x"}, pool.submit(serve)


@pytest.mark.parametrize("tls", ["verify", "encrypt"])
def test_a_server_that_offers_no_tls_is_sent_no_login(tls):
    with scripted_server() as (keys, heard), connected("mysql", keys | {"tls": tls}) as client:
        with pytest.raises(pymysql.OperationalError, match="SSL"):
            client.test(Call(10))
        assert heard.result() == b""


def test_a_server_that_asks_for_a_local_file_gets_none(tmp_path):
    (file := tmp_path / "private").write_text("hunter2")
    # The login and SET NAMES go well. The answer to the next statement asks for the file.
    well, send_file = bytes(7), b"\xfb" + bytes(file)
    with (
        scripted_server(well, well, send_file) as (keys, heard),
        connected("mysql", keys | {"tls": "off"}) as client,
    ):
        with pytest.raises(Exception, match="LOAD_LOCAL"):
            client.test(Call(10))
        assert b"reader" in heard.result()
        assert b"hunter2" not in heard.result()
