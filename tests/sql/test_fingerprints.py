import re

import pytest

from lakegraph.sql.fingerprints import fingerprint, without_literals


def test_literals_become_placeholders_and_comments_go():
    sql = (
        "SELECT a1, 'x' /* y */ FROM \"T\"\n WHERE b = -1.5e-3 AND c IN (1, 2) AND d - 1 > 0; -- z"
    )

    assert without_literals(sql, "trino") == (
        'SELECT a1, ? FROM "T" WHERE b = ? AND c IN (?) AND d - ? > ?'
    )


def test_rows_collapse_and_subqueries_do_not():
    rows = "insert into t values (1, null), (2, date '2020-01-01')"

    assert without_literals(rows, "trino") == "insert into t values (?)"
    assert without_literals("a in (select 1) or b in (c, 1)", "trino") == (
        "a in (select ?) or b in (c, ?)"
    )


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("trino", "call p('secret', 4242, X'4242', U&'secret')"),
        ("trino", "execute q using 'secret', .4242"),
        ("mysql", 'show tables like "secret" # secret'),
        ("mysql", "select 'a\\'secret\\'b', 0x4242"),
        ("postgres", "select $a$ secret $a$, E'\\'secret' /* /* */ secret */"),
        ("bigquery", "select r'''it's secret''', b\"secret\""),
        ("snowflake", "put file:///secret @s // secret"),
        ("oracle", "select q'[it's secret]'"),
        ("oracle", "create user u identified by secret"),
        ("teradata", "create user u as password = secret"),
        ("hive", "set fs.s3a.key=secret"),
        (None, 'select a from t where b = "secret"'),
    ],
)
def test_no_literal_survives(dialect, sql):
    assert not re.search("secret|4242", without_literals(sql, dialect))


@pytest.mark.parametrize("sql", ["select 'secret", "select /* secret", "select 'a\\'secret\\'b'"])
def test_text_whose_literals_have_no_clear_end_is_withheld(sql):
    assert without_literals(sql, None) is None
    assert re.fullmatch("[0-9a-f]{12}", fingerprint(sql, None))


def test_a_fingerprint_depends_only_on_the_shape():
    first = fingerprint("select a from t where b in (1) and c='x' and d = true", "trino")

    assert first == fingerprint(
        "SELECT \"A\" -- note\nFROM T WHERE b IN (-2, 3) AND c = 'y' AND d = false;", "trino"
    )
    assert first != fingerprint("select a from u where b in (1) and c='x' and d = true", "trino")
