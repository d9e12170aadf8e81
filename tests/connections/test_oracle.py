"""Oracle's login, as far as a listener that refuses it, and what is made of its catalog's rows."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
import sqlglot
from pydantic import ValidationError

from lakegraph.connectors.contract import CONNECTORS, ConnectorContext
from lakegraph.connectors.oracle import catalog
from lakegraph.connectors.oracle import connector as oracle_client
from lakegraph.model.entities import RelationType
from lakegraph.model.errors import Timeout
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.deadline import Call
from tests.connections.asking import call, connected
from tests.services.certificates import write_certificate

ORACLE = CONNECTORS.load("oracle")
LOGIN = {"host": "127.0.0.1", "user": "gateway", "password": "hunter2", "service": "shop.example"}


def heard(settings, keystore=None):
    """What a listener is told before it hangs up, and the error that the gateway then has."""

    def descriptor(line):
        told = b""
        while b"(CONNECT_DATA" not in told and (more := line.recv(4096)):
            told += more
        return told

    def listen():
        line = listener.accept()[0]
        with suppress(OSError), line:
            if not keystore:
                return descriptor(line)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(keystore)
            with context.wrap_socket(line, server_side=True) as private:
                return descriptor(private)
        return b""

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(10)
        told = pool.submit(listen)
        with connected("oracle", LOGIN | {"port": listener.getsockname()[1]} | settings) as client:
            failure = pool.submit(client.test, call()).exception()
        return told.result(), repr(failure) + str(failure)


def test_the_service_is_asked_for_only_where_tls_accepts_the_server(tmp_path):
    ca_file, keystore = write_certificate(tmp_path)
    for settings, store in (
        ({"tls": "off"}, None),
        ({"tls": "encrypt"}, keystore),
        ({"ca_file": ca_file}, keystore),
    ):
        told, failure = heard(settings, store)
        assert b"(SERVICE_NAME=shop.example)" in told
        assert "hunter2" not in failure
    told, failure = heard({}, keystore)
    assert (told, "CERTIFICATE_VERIFY_FAILED" in failure) == (b"", True)
    ca_file, keystore = write_certificate(tmp_path, "127.0.0.2")
    told, failure = heard({"ca_file": ca_file}, keystore)
    assert (told, "DPY-6006" in failure) == (b"", True)


def test_a_silent_listener_is_left_only_so_many_logins_to_hold(monkeypatch):
    monkeypatch.setattr(oracle_client, "LOGINS_AT_ONCE", 1)
    hurried = ConnectorContext("tried", Limits(engine_seconds=0.1), Reach())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = ORACLE.settings(**LOGIN, port=silent.getsockname()[1], tls="off")
        with closing(ORACLE.connect(settings, hurried)) as client:
            with pytest.raises(Timeout):
                client.test(Call(0.3))
            silent.settimeout(10)
            with silent.accept()[0], pytest.raises(ConnectionError, match="logins before"):
                client.test(call())


@pytest.mark.parametrize(
    "wrong", [{"service": "a))(ADDRESS=(HOST=other"}, {"host": "a)(PORT=1"}, {"password": None}]
)
def test_settings_cannot_add_to_the_connect_descriptor_or_lack_a_password(wrong):
    with pytest.raises(ValidationError) as refusal:
        ORACLE.settings(**LOGIN | wrong)
    assert [each["loc"] for each in refusal.value.errors()] == [tuple(wrong)]


def test_the_comment_that_oracle_gives_a_materialized_view_is_no_comment():
    stock = "snapshot table for snapshot SHOP.KEPT"
    replies = [[], [("KEPT", "SELECT 1")], [("KEPT", stock)], [], []]
    session = SimpleNamespace(execute=lambda *_: SimpleNamespace(all=lambda: replies.pop(0)))

    assert [table.comment for table in catalog.describe(session, "SHOP", None)] == [""]


def test_the_catalogs_rows_become_tables_with_trinos_types():
    types = {
        "decimal(10,2)": ("NUMBER", 0, 10, 2),
        "decimal(38,0)": ("NUMBER", 0, None, 0),
        "decimal(7,0)": ("NUMBER", 0, 5, -2),
        "decimal(5,5)": ("NUMBER", 0, 2, 5),
        "number": ("NUMBER", 0, None, None),
        "varchar(20)": ("NVARCHAR2", 20, None, None),
        "timestamp(0)": ("DATE", 0, None, None),
        "timestamp(9) with time zone": ("TIMESTAMP(9) WITH LOCAL TIME ZONE", 0, None, 9),
        "long_text": ("LONG", 0, None, None),
    }
    replies = [
        [("SHOP",)],
        [("EVERY",)],
        [],
        [("KEPT", "SELECT 1 ")],
        [("EVERY", "Hi"), ("KEPT", None)],
        [("EVERY", name, "N", None, *own) for name, own in types.items()],
        [("EVERY", "PK", "number", None, None, None), ("EVERY", "FK", "number", "HR", "T", "ID")],
    ]

    def execute(statement, given):
        bound = sqlglot.parse_one(statement.text, "oracle").find_all(sqlglot.exp.Placeholder)
        assert {each.name for each in bound} == given.keys()
        return SimpleNamespace(all=lambda: replies.pop(0))

    session = SimpleNamespace(execute=execute)
    assert (catalog.schemas(session), catalog.tables(session, "SHOP")) == (["SHOP"], ["EVERY"])
    every, kept = catalog.describe(session, "SHOP", ["EVERY", "KEPT"])
    assert ([column.data_type for column in every.columns], every.comment) == (list(types), "Hi")
    assert every.keys == ((("number",),), ((("number",), ("HR", "T"), ("ID",)),))
    assert (kept.relation_type, kept.view_definition) == (
        RelationType.MATERIALIZED_VIEW,
        "SELECT 1",
    )
