"""What is ClickHouse's own. Statements run on its engine, and the HTTP interface is a double."""

import httpx
import pytest
from pydantic import ValidationError

from lakegraph.model.entities import RelationType
from lakegraph.model.errors import CredentialsRefused, StatementFailed, Timeout
from lakegraph.model.quality import (
    AcceptedValuesRule,
    NotNullRule,
    PatternRule,
    RangeRule,
    ReferencesRule,
    UniqueRule,
)
from lakegraph.model.table_data import PartitionFilter
from tests.connections import awkward
from tests.connections.asking import Table, call, connected, rows_of
from tests.connections.cases import on_server
from tests.services.double import Double

ON_ENGINE = pytest.mark.parametrize("kind", [on_server("clickhouse")])
_UUID = "61f0c404-5cb3-11e7-907b-a6006ad3dba0"
# For each: a value, the type as described, and the value as shown.
TYPES = {
    "UInt64": (str(2**64 - 1), "decimal(20,0)", str(2**64 - 1)),
    "Decimal(38, 20)": ("'0.10000000000000000001'", "decimal(38,20)", "0.10000000000000000001"),
    "Float64": ("nan", "double", "nan"),
    "Date32": ("'1901-01-01'", "date", "1901-01-01"),
    "DateTime('Asia/Tokyo')": (
        "'2024-01-01 09:00:00'",
        "timestamp(0) with time zone",
        "2024-01-01 00:00:00 UTC",
    ),
    "DateTime64(9, 'UTC')": (
        "'2024-01-01 00:00:00.000000002'",
        "timestamp(9) with time zone",
        "2024-01-01 00:00:00.000000002 UTC",
    ),
    "Enum8('z' = 1, 'a, (' = 2)": ("'a, ('", "varchar", "a, ("),
    "UUID": (f"'{_UUID}'", "uuid", _UUID),
    "IPv4": ("'10.0.0.1'", "ipaddress", "10.0.0.1"),
    "Array(Nullable(Int8))": ("[1, NULL]", "array(tinyint)", "[1,null]"),
    "Map(String, Bool)": ("map('a', true)", "map(varchar, boolean)", '{"a":true}'),
    "Tuple(`a b` Int8)": ("tuple(1)", 'row("a b" tinyint)', '{"a b":1}'),
    "String": (r"'\\N\t=\r\0\xff'", "varchar", "\\N\t=\r\0\ufffd"),
}


@pytest.fixture
def site(kind, sites):
    site = sites(kind)
    site.run("CREATE DATABASE IF NOT EXISTS own")
    return site


@pytest.fixture
def client(kind, site):
    with connected(kind, site.settings) as client:
        yield client


def made(client, site, name, declared, rows):
    site.run(f"CREATE TABLE own.{name} ({declared}) ENGINE = Memory")
    site.run(f"INSERT INTO own.{name} VALUES {rows}")
    return Table(client, "own", name)


@ON_ENGINE
def test_its_own_types_are_described_shown_and_compared(client, site):
    declared = ", ".join(f"c{at} {own}" for at, own in enumerate(TYPES))
    values, types, shown = map(list, zip(*TYPES.values(), strict=True))
    table = made(client, site, "kinds", declared, f"({', '.join(values)})")
    assert (list(table.types.values()), table.preview()) == (types, [shown])
    rules = {
        "largest": (AcceptedValuesRule, {"column": "c0", "values": [str(2**64 - 2), "-1"]}),
        "last digit": (RangeRule, {"column": "c1", "min": None, "max": "0.1"}),
        "not a number": (RangeRule, {"column": "c2", "min": "0", "max": None}),
        "early": (RangeRule, {"column": "c3", "min": "1901-01-02", "max": None}),
        "late": (RangeRule, {"column": "c4", "min": None, "max": "1800-01-01T00:00:00Z"}),
        "fine": (RangeRule, {"column": "c5", "min": None, "max": "2024-01-01T00:00:00.000000001Z"}),
        "enum by its text": (RangeRule, {"column": "c6", "min": "z", "max": None}),
        "no such member": (AcceptedValuesRule, {"column": "c6", "values": ["q"]}),
        "uuid": (AcceptedValuesRule, {"column": "c7", "values": [_UUID.replace("6", "7")]}),
        "member": (RangeRule, {"column": 'c11."a b"', "min": "2", "max": None}),
    }
    assert table.judge(rules) == dict.fromkeys(rules, 1)


@ON_ENGINE
def test_columns_are_not_taken_for_the_statements_own_names(client, site):
    declared = "id Int8, t Tuple(id Int8), k Int8, m0 Nullable(Int8), c0 String, `n.a` Array(Int8)"
    rows = "(1, (7), 1, NULL, 'x', [1]), (2, (7), 5, 1, 'y', [])"
    table = made(client, site, "shadows", declared, rows)
    only_y = PartitionFilter("c0", ("y",), None, None)
    assert table.preview(("id", "c0", '"n.a"'), only_y) == [["2", "y", "[]"]]
    rules = {
        "ids": (UniqueRule, {"columns": ["id"]}),
        "members": (UniqueRule, {"columns": ["t.id"]}),
        "nulls": (NotNullRule, {"column": "m0"}),
        "orphans": (ReferencesRule, {"column": "id", "to": "shadows", "to_column": "k"}),
        "pattern": (PatternRule, {"column": "c0", "regex": "(?i)^X$"}),
    }
    assert table.judge(rules) == {"ids": 0, "members": 1, "nulls": 1, "orphans": 1, "pattern": 1}


@ON_ENGINE
def test_a_materialised_view_is_listed_without_the_table_behind_it(client, site):
    site.run("CREATE DATABASE kept")
    site.run(
        f"CREATE MATERIALIZED VIEW kept.v ENGINE = Memory AS SELECT id FROM shop.{awkward.EMPTY}"
    )
    (view,) = client.describe(call(), "kept", None)
    assert (view.name, view.relation_type) == ("v", RelationType.MATERIALIZED_VIEW)


@ON_ENGINE
def test_a_profile_that_would_cut_answers_short_is_overruled_or_refused(kind, site):
    def counted(user):
        with connected(kind, {**site.settings, "user": user, "password": None}) as client:
            return len(rows_of(client, "SELECT number FROM numbers(5)"))

    assert counted("strict") == counted("cut") == 5
    with pytest.raises(StatementFailed) as failure:
        counted("strict_and_cut")
    assert "profile" in failure.value.cause
    with pytest.raises(CredentialsRefused):
        counted("nobody")


class Interface(Double):
    def __init__(self, *reply):
        self.reply = reply
        super().__init__()
        self.keys = {"host": "127.0.0.1", "port": self.port, "user": "u", "tls": "off"}

    def answer(self, request):
        return (200, b"a=0\tb=0\n") if b"getSetting" in request.body else self.reply


_LATE = b"Code: 159. DB::Exception: Timeout exceeded: a=1"


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ((200, b"n=1\n" + _LATE + b"\n"), Timeout),
        ((200, b"n=1\n\r\n__exception__\r\ntag\r\n" + _LATE + b"\r\n__exception__\r\n"), Timeout),
        ((200, b"n=1\nn=2"), ConnectionError),
        ((200, b"<html>Sign in</html>\n"), ConnectionError),
        ((307, b"", {"Location": "/elsewhere"}), ConnectionError),
        ((200, b"n=1\n", {"Content-Length": 99}), httpx.RemoteProtocolError),
    ],
)
def test_a_reply_that_fails_midway_or_is_foreign_is_no_answer(reply, error):
    with Interface(*reply) as server, connected("clickhouse", server.keys) as client:
        with pytest.raises(error):
            rows_of(client, "SELECT n")
        assert {request.path for request in server.requests} == {"/"}


def test_a_user_that_would_be_read_as_another_is_refused():
    with pytest.raises(ValidationError, match="colon"):
        connected("clickhouse", {"host": "db.example", "user": "admin:x"})
