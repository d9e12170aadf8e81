import sqlite3
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from lakegraph.sql.syntax import identifier
from tests.connections import awkward
from tests.connections.cases import Case, Site

TABLE = identifier(awkward.TABLE)
COLUMNS = {
    "id": ("INTEGER PRIMARY KEY", "bigint"),
    "name": ("TEXT COLLATE NOCASE", "varchar"),
    "code": ("CHAR(4) COLLATE RTRIM", "varchar"),
    "amount": ("DECIMAL(10,2)", "decimal"),
    "ratio": ("REAL", "double"),
    "flag": ("BOOLEAN", "boolean"),
    "day": ("DATE", "date"),
    "seen": ("DATETIME", "timestamp(6) with time zone"),
    "at": ("TIMESTAMP", "timestamp(6) with time zone"),
    "raw": ("BLOB", "varbinary"),
    awkward.ODD: ("UNSIGNED BIG INT", "bigint"),
}
_DECLARED = ", ".join(f"{identifier(name)} {own}" for name, (own, _) in COLUMNS.items())
SCRIPT = f"""
    CREATE TABLE {TABLE} ({_DECLARED});
    CREATE TABLE {awkward.EMPTY} ({_DECLARED});
    CREATE TABLE {awkward.PARENTS} (id INT, name TEXT COLLATE NOCASE, code TEXT);
    CREATE VIEW {awkward.VIEW} /* AS */ (id, name) AS SELECT id, name FROM {TABLE};
"""
COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"


def _stored(value):
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(timezone(timedelta(hours=-7))).isoformat()
    return str(value) if isinstance(value, date | Decimal) else value


@contextmanager
def site(request):
    path = request.getfixturevalue("tmp_path_factory").mktemp("sqlite") / "a?mode=rw#%41.db"
    with closing(sqlite3.connect(path)) as file, file:
        file.executescript(SCRIPT)
        for name, rows in ((TABLE, awkward.ROWS), (awkward.PARENTS, awkward.PARENT_ROWS)):
            insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})"
            file.executemany(insert, [list(map(_stored, row)) for row in rows])
    yield Site(
        {"path": path},
        "main",
        [awkward.TABLE, awkward.VIEW],
        ["temp"],
        {name: spelt for name, (_, spelt) in COLUMNS.items()},
        slow_sql=COUNTING.format("count(*)"),
        endless_sql=COUNTING.format("n"),
        failing_sql=f"SELECT json_extract('1', name) FROM {TABLE} WHERE id = 3",
        lacks=["comments"],
    )


CASE = Case(site, at_port=None)
