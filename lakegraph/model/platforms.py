"""The words that tools use for each platform, in URLs and in their settings."""

_ALIASES = {
    **dict.fromkeys(["s3a", "s3n"], "s3"),
    **dict.fromkeys(["abfs", "abfss", "wasb", "wasbs"], "abs"),
    **dict.fromkeys(["sqlserver", "jtds"], "mssql"),
    **dict.fromkeys(["thrift", "hive2"], "hive"),
    **dict.fromkeys(["clickhousedb", "ch"], "clickhouse"),
    "gs": "gcs",
    "postgresql": "postgres",
    # Either's driver reaches both servers, so no address tells them apart.
    "mariadb": "mysql",
    "awsathena": "athena",
}


def canonical_platform(word: str) -> str:
    """The one name of the platform that a lower-case scheme or dialect stands for."""
    return _ALIASES.get(word, word)
