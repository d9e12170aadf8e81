"""The tables behind other tools' connections."""

import pytest

from lakegraph.sources.databases import ConnectionOverride, apply_override, database_at


@pytest.mark.parametrize(
    ("url", "namespace", "name"),
    [
        ("jdbc:postgresql://db:5432/shop?password=p@s:s/w", "postgres://db:5432", "shop.public.t"),
        ("postgresql+psycopg2://ann:p@s/s?w@db/shop", "postgres://db", "shop.public.t"),
        ("jdbc:postgresql://a,b:5433/shop?currentSchema=x,y", "postgres://a", "shop.x.t"),
        ("jdbc:sqlserver://db:1433;password=p@ss;databaseName=dw;", "mssql://db:1433", "dw.dbo.t"),
        ("jdbc:mysql://db:3306/shop?password=p@ss", "mysql://db:3306", "shop.t"),
        ("jdbc:oracle:thin:ann/p@ss@db:1521:XE", "oracle://db:1521", "XE.t"),
        ("jdbc:oracle:thin:@//db:1521/ORCL", "oracle://db:1521", "ORCL.t"),
        ("trino://ann@db:8080/lake/raw", "trino://db:8080", "lake.raw.t"),
        ("jdbc:snowflake://a-b.snowflakecomputing.com/?db=X&schema=Y", "snowflake://a-b", "X.Y.t"),
        ("jdbc:snowflake://a-b.privatelink.snowflakecomputing.com/?db=X", "snowflake://a-b", "X.t"),
        ("jdbc:snowflake://A-B.SnowflakeComputing.com:443/?db=X", "snowflake://A-B", "X.t"),
        ("snowflake://ann@a.cn-north-1.snowflakecomputing.cn/X", "snowflake://a.cn-north-1", "X.t"),
        ("snowflake://ann@a-b.privatelink/X/Y", "snowflake://a-b", "X.Y.t"),
        ("bigquery://project/raw", "bigquery", "project.raw.t"),
        ("sqlite:////var/shop.db", "sqlite", "t"),
    ],
)
def test_a_url_names_its_tables_and_keeps_no_login(url, namespace, name):
    assert database_at(url).table("t") == (namespace, name)


@pytest.mark.parametrize("url", ["", "${file:secrets:url}", "postgres://ann:pass?w=rd@db/shop"])
def test_a_url_that_cannot_be_read_is_not_guessed(url):
    assert database_at(url) is None


def test_settings_overrule_only_what_they_say():
    found = database_at("jdbc:sqlserver://localhost;databaseName=dw")
    named = {"Warehouse": ConnectionOverride(namespace="mssql://dw.example.com")}

    database = apply_override(named, "warehouse", found)
    assert database.table("other", "", "t") == ("mssql://dw.example.com", "other.dbo.t")
    assert database.table("sales", "t").name == "dw.sales.t"
    assert apply_override(named, "another", found) == found
