"""What can be told of SQL Server and Oracle with no server: their SQL parses, and they give up."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlglot
from sqlglot import exp

from lakegraph.catalog.preview_plan import PreviewPlan
from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.oracle.syntax import OracleSyntax
from lakegraph.connectors.sqlserver.syntax import SqlServerSyntax
from lakegraph.model.entities import Column, Field
from lakegraph.model.errors import BadInput, Timeout, Unsupported
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.quality import ReferencesRule, Severity
from lakegraph.model.table_data import PartitionFilter, PreviewMode, PreviewRequest
from lakegraph.quality.checks import Scan
from lakegraph.runtime.deadline import Call
from lakegraph.sql.literals import named_column
from lakegraph.topology.loader import ConnectionLoader
from tests.connections import awkward
from tests.connections.asking import connected

TSQL, ORACLE = SqlServerSyntax(), OracleSyntax()
LOGIN = {"host": "127.0.0.1", "user": "gateway", "password": "hunter2"}
OWN_KEYS = {"sqlserver": {"database": "shop"}, "oracle": {"service": "shop"}}
PATH = TablePath("ignored", "shop", awkward.TABLE)
TYPES = (
    *("integer", "varchar(99)", "char(4)", "decimal(10,2)", "real", "boolean", "date"),
    *("timestamp(6)", "timestamp(6) with time zone", "varbinary", "bigint"),
)
COLUMNS = [
    Column.of(None, Field(*each), at)
    for at, each in enumerate(zip(awkward.COLUMNS, TYPES, strict=True), 1)
]
BOTH = pytest.mark.parametrize(("syntax", "dialect"), [(TSQL, "tsql"), (ORACLE, "oracle")])


@pytest.mark.parametrize("kind", OWN_KEYS)
@pytest.mark.parametrize("tls", ["verify", "off"])
def test_a_dead_or_silent_server_fails_by_the_deadline(kind, tls):
    def failure(held, seconds):
        settings = LOGIN | OWN_KEYS[kind] | {"port": held.getsockname()[1], "tls": tls}
        with connected(kind, settings) as client:
            return pool.submit(client.test, Call(seconds)).exception(timeout=20)

    with (
        ThreadPoolExecutor() as pool,
        socket.socket() as dead,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        dead.bind(("127.0.0.1", 0))
        refusal = str(failure(dead, 10))
        assert ("Connection refused" in refusal, "hunter2" in refusal) == (True, False)
        assert isinstance(failure(silent, 0.3), Timeout)


@pytest.mark.parametrize("kind", [*OWN_KEYS, "flightsql"])
def test_a_missing_driver_is_told_by_its_extra(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, CONNECTORS.load(kind).drivers[-1], None)
    with pytest.raises(BadInput, match=f"extra `{kind}`"):
        ConnectionLoader(None, None, Limits(), None, Path()).from_api("tried", kind, {})


@BOTH
def test_a_preview_parses_and_names_only_its_table_and_columns(syntax, dialect):
    texts = (*filter(None, awkward.NAMES), "' OR 1=1 --", "\\\n' OR 1=1 --")
    filters = [
        PartitionFilter("name", texts, None, None),
        PartitionFilter("at", None, "2024-03-10T06:00:00-05:00", None),
    ]
    request = PreviewRequest(None, 7, PreviewMode.FIRST_ROWS, filters)
    plan = PreviewPlan.of(request, COLUMNS, Limits(), lambda column: False)
    select = sqlglot.parse_one(plan.query(syntax, PATH, 50, 40).sql, dialect)
    assert select.named_selects == list(awkward.COLUMNS)
    assert [(table.db, table.name) for table in select.find_all(exp.Table)] == [PATH[1:]]
    assert (len(select.find(exp.In).expressions), select.find(exp.Or)) == (len(texts), None)
    assert select.args["limit"].find(exp.Literal).name == "7"


@BOTH
def test_every_rule_parses_or_is_refused(syntax, dialect):
    scan, checks, refused = Scan(syntax, PATH, COLUMNS, awkward.NOW), [], []
    for name, (rule_type, fields, _) in awkward.RULES.items():
        rule = rule_type(name=name, severity=Severity.ERROR, **fields)
        try:
            if rule_type is ReferencesRule:
                checks.append(scan.reference(rule, PATH, named_column(COLUMNS, rule.to_column, ())))
            else:
                checks.append(scan.check(rule))
        except Unsupported:
            refused.append(name)
    patterns = [name for name in awkward.RULES if name.startswith("pattern")]
    lacking = {"tsql": patterns, "oracle": ["pattern without case", "pattern of characters"]}
    assert refused == lacking[dialect]
    select = sqlglot.parse_one(scan.query(checks).sql, dialect)
    assert len(select.selects) == sum(len(check.measures) for check in checks)


def test_sql_server_keeps_trailing_spaces_and_a_backslash_that_ends_a_line():
    column = TSQL.compared("c", "varchar")
    assert column == "CAST(c AS nvarchar(max)) COLLATE Latin1_General_100_BIN2 + NCHAR(0)"
    assert TSQL.value("a ", "varchar") == "CAST(N'a ' AS nvarchar(max)) + NCHAR(0)"
    assert TSQL.unpadded(column) == f"RTRIM({column.removesuffix(' + NCHAR(0)')}) + NCHAR(0)"
    assert TSQL.literal("a\\\nb") == "(CAST(N'a\\' AS nvarchar(max)) + N'\nb')"


def test_oracle_is_sent_nothing_that_it_would_read_as_something_else():
    assert ORACLE.literal("é'\\😀") == r"UNISTR('\00e9''\005c\d83d\de00')"
    with pytest.raises(Unsupported, match="empty text"):
        ORACLE.value("", "varchar(9)")
    assert ORACLE.matches("c", r"(?is)^(?:[^$a-z]|\d\$)+$") == (
        r"REGEXP_LIKE(c, '\A([^$a-z]|\d\$)+\z', 'in')"
    )
    for regex in (
        r"[\d]",
        r"a\n",
        r"\bx",
        "(?m)^a",
        "a(?i)b",
        "[[:alpha:]]",
        "[a-z&&[^b]]",
        "[^]a]",
        "a{1, 2}",
    ):
        with pytest.raises(Unsupported):
            ORACLE.matches("c", regex)
