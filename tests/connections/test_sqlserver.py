"""SQL Server's login and sessions: the real driver, against a double that runs no SQL."""

import logging
from contextlib import closing

import pytest
import sqlglot

from lakegraph.connectors.contract import CONNECTORS, ConnectorContext
from lakegraph.connectors.reading import TableGone
from lakegraph.model.entities import Field, RelationType
from lakegraph.model.errors import BadInput, Forbidden, StatementFailed, Timeout, for_operator
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.deadline import Call
from tests.connections.asking import call, connected, rows_of
from tests.services.certificates import write_certificate
from tests.services.process import eventually
from tests.services.tds import Tds, error, rows

SQLSERVER = CONNECTORS.load("sqlserver")
MET = "SQL Server 16.0.4135.4"


@pytest.fixture
def server():
    with Tds() as server:
        yield server


@pytest.fixture
def client(server):
    with connected("sqlserver", server.settings) as client:
        yield client


def met(settings):
    with connected("sqlserver", settings) as client:
        return client.test(call())


def test_a_statement_goes_as_written_is_rolled_back_and_is_not_logged(server, client, caplog):
    caplog.set_level(logging.DEBUG)
    server.replies["Brien"] = rows([1, "é"], [2, None])
    sql = "SELECT N'O''Brien 100% %s :x'"
    assert rows_of(client, sql) == [["1", "é"], ["2", None]]
    sent = f"{sql} /* sent by lakegraph */"
    assert (server.statements[0], *server.statements[-2:]) == ("BEGIN", sent, "ROLLBACK")
    assert "Brien" not in caplog.text


def test_a_refused_login_is_tried_once_and_names_no_secret(server):
    with pytest.raises(Exception, match="Login failed for user 'gateway'") as refusal:
        met(server.settings | {"password": "hunter2"})
    assert "hunter2" not in repr(refusal.value)
    assert len(server.logins) == 1


def test_the_password_goes_only_to_a_server_that_tls_accepts(server, tmp_path):
    ca_file, keystore = write_certificate(tmp_path)
    with Tds(keystore) as private:
        with pytest.raises(Exception, match="certificate verify failed"):
            met(private.settings)
        for tls in ("verify", "encrypt"):
            with pytest.raises(Exception, match="not supported by server"):
                met(server.settings | {"tls": tls})
        assert private.logins == server.logins == []
        assert met(private.settings | {"ca_file": ca_file}) == MET
        assert met(private.settings | {"tls": "encrypt"}) == MET
    ca_file, keystore = write_certificate(tmp_path, "127.0.0.2")
    with Tds(keystore) as misnamed, pytest.raises(Exception, match="certificate verify failed"):
        met(misnamed.settings | {"ca_file": ca_file})


def test_a_redirect_is_followed_once_and_only_where_the_operator_allows(server):
    with Tds() as other:
        server.redirect_port = other.port
        fenced = ConnectorContext("tried", Limits(), Reach(hosts=[f"127.0.0.1:{server.port}"]))
        with (
            closing(SQLSERVER.connect(SQLSERVER.settings(**server.settings), fenced)) as client,
            pytest.raises(BadInput, match=r"reach\.hosts does not allow"),
        ):
            client.test(call())
        assert other.logins == []
        assert met(server.settings) == MET
        other.redirect_port = server.port
        with pytest.raises(ConnectionError, match="twice"):
            met(server.settings)


def test_failures_are_told_apart_and_quote_no_row(server, client):
    for number, meaning in {229: Forbidden, 208: TableGone, 245: StatementFailed}.items():
        server.replies["failing"] = error(number, "Conversion failed for O'Brien")
        with pytest.raises(meaning) as failure:
            rows_of(client, "SELECT failing")
        assert "Brien" not in for_operator(failure.value)
    assert len(server.logins) == 1


def test_the_deadline_hangs_up_and_a_lost_session_is_replaced(server, client):
    client.test(call())
    server.replies["slow"] = None
    with pytest.raises(Timeout):
        rows_of(client, "SELECT slow", Call(0.3))
    eventually(lambda: not server.lines)
    assert client.test(call()) == MET
    server.hang_up()
    assert client.test(call()) == MET


def test_the_catalogs_rows_become_tables_with_trinos_types(server, client):
    types = {
        "smallint": ("tinyint", 1, 3, 0),
        "varchar(20)": ("nvarchar", 40, 0, 0),
        "varchar": ("nvarchar", -1, 0, 0),
        "char(4)": ("char", 4, 0, 0),
        "decimal(19,4)": ("money", 8, 19, 4),
        "timestamp(3)": ("datetime", 8, 23, 3),
        "timestamp(7) with time zone": ("datetimeoffset", 10, 34, 7),
        "varbinary": ("timestamp", 8, 0, 0),
        "geography": ("geography", -1, 0, 0),
    }
    view = "/* AS */ CREATE VIEW [as] WITH SCHEMABINDING AS\nSELECT 1 AS id;"
    server.replies = {
        "OBJECT_DEFINITION": rows([7, "every", "U", "Hi", None], [8, "as", "V", None, view]),
        "sys.indexes": rows(["every", 1, "smallint"], ["every", 1, "varchar"]),
        "sys.foreign_key_columns": rows(["every", 9, "smallint", "dbo", "other", "id"]),
        "sys.columns": rows(
            [1, "as", "id", 0, "Its key", "int", 4, 10, 0],
            *([at, "every", name, 1, None, *types[name]] for at, name in enumerate(types, 1)),
        ),
        "sys.objects": rows(["every"], ["as"]),
        "sys.schemas": rows(["dbo"], ["sys"], ["INFORMATION_SCHEMA"], ["db_owner"]),
    }
    assert client.schemas(call()) == ["dbo"]
    assert client.tables(call(), "it's") == ["as", "every"]
    every, seen = client.describe(call(), "it's", ["every", "as", "x') --"])
    assert ([column.data_type for column in every.columns], every.comment) == (list(types), "Hi")
    assert (every.ids.table, every.ids.columns["1"], seen.ids) == ("7", ("smallint",), ("8", {}))
    assert (seen.relation_type, seen.view_definition) == (RelationType.VIEW, "SELECT 1 AS id")
    assert seen.columns == (Field("id", "integer", False, "Its key"),)
    assert every.keys.primary == (("smallint",), ("varchar",))
    assert every.keys.foreign == ((("smallint",), ("dbo", "other"), ("id",)),)
    selects = [sql for sql in server.statements if "SELECT" in sql]
    assert [sqlglot.parse_one(sql, "tsql").key for sql in selects] == ["select"] * 6
