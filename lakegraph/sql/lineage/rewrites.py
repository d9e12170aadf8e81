"""Rewrites common forms that sqlglot cannot parse as ones that move the same data."""

import re
from itertools import islice

from lakegraph.sql.lineage.lexer import T_SQL, code_of

_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE", "SELECT", "WITH", "CREATE", "DROP")
_VIEW_ENDING = re.compile(
    r"\sWITH\s+(?:(?:NO\s+)?DATA|READ\s+ONLY|(?:(?:LOCAL|CASCADED)\s+)?CHECK\s+OPTION)[\s;]*\Z",
    re.IGNORECASE,
)

# Trino spells out the defaults of its JSON functions when it stores a view.
_JSON_CLAUSE = re.compile(
    r"""('[^']*'|"[^"]*")|\bFORMAT JSON\b|\bWITHOUT (?:ARRAY WRAPPER|UNIQUE KEYS)\b"""
    r"|\b(?:NULL|ERROR|TRUE|FALSE|UNKNOWN|ABSENT|EMPTY \w+) ON (?:EMPTY|ERROR|NULL)\b"
)

# In these dialects, sqlglot takes the time unit for a column and drops the last argument.
_WITHOUT_UNITS = (None, "postgres", "mysql", "trino", "presto", "athena", "hive", "sqlite")
_UNIT_FIRST = re.compile(
    r"""('[^']*'|"[^"]*")|\bDATE(?:DIFF|ADD)\s*\(\s*"""
    r"(?:year|quarter|month|week|day|hour|minute|(?:milli)?second)s?\s*,"
    r"(?=(?:[^(),]|\([^()]*\))*,)",
    re.IGNORECASE,
)


def in_parseable_form(sql: str, dialect: str | None) -> str:
    if dialect == "trino" and "JSON_" in sql:
        sql = _JSON_CLAUSE.sub(lambda found: found[1] or "", sql)
    if dialect in _WITHOUT_UNITS:
        sql = _UNIT_FIRST.sub(lambda found: found[1] or "date_arithmetic(", sql)
    opening = list(islice(code_of(sql, dialect), 6))
    keywords = [token.keyword for token in opening]
    match keywords:
        case ["REPLACE" | "UPSERT", "INTO", *_]:
            return "INSERT" + sql[opening[0].end :]
        case ["DELETE", "FROM", _, "FROM", *_] if dialect in T_SQL:
            return "DELETE " + sql[opening[1].end :]
        # Splitting a script at semicolons leaves BEGIN on a block's first statement.
        case ["BEGIN", verb, *_] if verb in _VERBS:
            return in_parseable_form(sql[opening[1].start :], dialect)
        case ["BEGIN", "TRY" | "TRAN" | "TRANSACTION", verb, *_] if verb in _VERBS:
            return in_parseable_form(sql[opening[2].start :], dialect)
        case ["CREATE", *rest] if "VIEW" in rest:
            return _VIEW_ENDING.sub("", sql)
    return sql
