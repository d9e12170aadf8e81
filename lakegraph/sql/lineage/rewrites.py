"""Rewrites a statement that sqlglot cannot parse as one that moves the same data.

Most rules drop a clause about storage, locking or logging, which says nothing of lineage.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import MYSQL, T_SQL, Kind, Token, tokens_of
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    opening_tokens,
    outermost,
    skip_words,
    spelt_name_at,
    split_list,
    words,
)

_NAME = r"""(?:[\w$#@]++|"[^"]*+"|`[^`]*+`|\[[^\]]*+\])"""
_DOTTED = rf"{_NAME}(?:\.+{_NAME}){{0,3}}"
_GROUP = r"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_CASE_PHRASE = r"\( ?(?:NOT )?(?:CASESPECIFIC|CS|UPPERCASE) ?\)"
_ORACLE, _TERADATA, _POSTGRES = ["oracle"], ["teradata"], ["postgres", "redshift"]
_SPARK = ["hive", "spark", "databricks"]


class _Rule(NamedTuple):
    # Empty for every dialect.
    dialects: Collection[str]
    pattern: str
    replacement: str = ""


# They apply in order, to text with single spaces, no comments, and a number in each string.
_RULES = [
    _Rule((), r"^(?:REPLACE|UPSERT) (?:LOW_PRIORITY |DELAYED )?INTO\b", "INSERT INTO"),
    _Rule((), r" WITH (?:READ ONLY|(?:LOCAL |CASCADED )?CHECK OPTION)(?: CONSTRAINT \S+)?$"),
    _Rule((), r" WHERE CURRENT OF \S+$"),
    _Rule((), r"\bOVERRIDING (?:SYSTEM|USER) VALUE\b"),
    _Rule(
        (),
        rf"^CREATE (?:OR REPLACE )?(?:\w+ )?(?:STREAM|SYNONYM) (?:IF NOT EXISTS )?({_DOTTED})"
        rf" .*?\b(?:ON (?:\w+ )?(?:TABLE|VIEW)|FOR) ({_DOTTED}).*",
        r"CREATE VIEW \1 AS SELECT * FROM \2",
    ),
    # Trino spells out the defaults of its JSON functions when it stores a view.
    _Rule(
        ["trino"],
        r"\bFORMAT JSON\b|\bWITHOUT (?:ARRAY WRAPPER|UNIQUE KEYS)\b"
        r"|\b(?:NULL|ERROR|TRUE|FALSE|UNKNOWN|ABSENT|EMPTY \w+) ON (?:EMPTY|ERROR|NULL)\b",
    ),
    _Rule(T_SQL, rf"\b(INSERT|UPDATE|DELETE|MERGE) TOP ?{_GROUP}(?: PERCENT)?", r"\1"),
    _Rule(T_SQL, rf"\bOPTION ?{_GROUP}$"),
    _Rule(T_SQL, rf"\b(INSERT (?:INTO )?{_DOTTED}) WITH ?{_GROUP}", r"\1"),
    _Rule(T_SQL, rf"\bDELETE FROM ({_DOTTED}) (?=FROM|OUTPUT .* FROM\b)", r"DELETE \1 "),
    _Rule(T_SQL, r"^(DELETE .*?) (OUTPUT .*?) ((?:FROM|WHERE)\b.*)", r"\1 \3 \2"),
    _Rule(MYSQL, rf"^(DELETE {_DOTTED})\.\*", r"\1"),
    _Rule((), r"([<>!]) ([=>])", r"\1\2"),
    _Rule(_ORACLE, r'"([^"]*)"@"?([\w.$#@]+)"?', r'"\1@\2"'),
    _Rule(
        _SPARK,
        rf"^(CREATE .*?TEMP\w* VIEW {_DOTTED})\b.*? USING .*?\bpath ?=? ?('\d+').*",
        r"\1 AS SELECT * FROM read_files(\2)",
    ),
    _Rule(_ORACLE, r"^DELETE (?!FROM\b)", "DELETE FROM "),
    _Rule(_ORACLE, r"\bLOG ERRORS\b.*|\bSAVE EXCEPTIONS\b"),
    _Rule(_ORACLE, rf"(?<![\w.]){_NAME}(?:\.\w+)?%(?:ROWCOUNT|(?:NOT)?FOUND|ISOPEN)\b", "0"),
    _Rule(
        _ORACLE, r"\bDELETE WHERE (.*?)(?= WHEN NOT MATCHED|$)", r"WHEN MATCHED AND \1 THEN DELETE"
    ),
    _Rule(MYSQL, r"^(INSERT|UPDATE|DELETE) (?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK)\b", r"\1"),
    _Rule(MYSQL, r"^(UPDATE|DELETE) IGNORE\b", r"\1"),
    _Rule(
        T_SQL,
        rf"\bOPENROWSET ?\( ?BULK \(?('\d+')[^()]*\)(?: ?WITH ?{_GROUP})?",
        r"read_files(\1)",
    ),
    _Rule(_SPARK, rf"\bDIRECTORY ('\d+') USING \w+(?: OPTIONS ?{_GROUP})?", r"DIRECTORY \1"),
    _Rule(
        _SPARK,
        r"\bDIRECTORY USING \w+ OPTIONS ?\([^()]*?\bpath ?=? ?('\d+')[^()]*\)",
        r"DIRECTORY \1",
    ),
    _Rule(
        ["databricks"],
        rf"^(?:CREATE FLOW \S+ AS )?(?:APPLY CHANGES|AUTO CDC) INTO ({_DOTTED})"
        r" FROM (.*?) KEYS\b.*",
        r"INSERT INTO \1 BY NAME SELECT * FROM \2",
    ),
    _Rule(_TERADATA, rf" ?{_CASE_PHRASE}"),
    _Rule(_POSTGRES, r" WITH NO SCHEMA BINDING$"),
    _Rule(_TERADATA, rf"^USING ?{_GROUP}"),
    _Rule(
        _TERADATA,
        r"\bLOCK(?:ING)? (?:ROW|(?:TABLE |VIEW |DATABASE )?\S+) (?:FOR |IN )?\w+(?: MODE)?",
    ),
]
_COMPILED = [(rule, re.compile(rule.pattern, re.IGNORECASE | re.DOTALL)) for rule in _RULES]

# Oracle takes these for the punctuation that they look like.
_FULL_WIDTH = {0xFF0C: ",", 0xFF08: "(", 0xFF09: ")"}
_INSERTED_COLUMNS = re.compile(
    rf"(\bINSERT (?:INTO )?(?:{_DOTTED} ?(?:\w+ ?)?)?)(\((?!SEL)[^()]*\))", re.I
)
_QUALIFIER = re.compile(rf"(?<![\w$#]){_NAME}\.")
_TEMPORARY = words("TEMP TEMPORARY VOLATILE")
_NOT_A_COLUMN = words(
    "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX KEY FULLTEXT SPATIAL PERIOD EXCLUDE SUPPLEMENTAL"
)
_AFTER_A_QUERY = re.compile(
    r" (?:WITH (?:NO )?DATA\b.*|(?:NO |UNIQUE )?PRIMARY INDEX\b.*|DISTRIBUTED (?:BY|RANDOMLY).*)$",
    re.I,
)


def is_misread(sql: str, dialect: str | None) -> bool:
    """Tell whether sqlglot would parse the statement, but as something else than it is."""
    if dialect in T_SQL:
        return re.match(rf"ALTER\s+VIEW\s+{_DOTTED}\s*\(", sql, re.IGNORECASE) is not None
    return dialect == "teradata" and re.search(_CASE_PHRASE, sql, re.IGNORECASE) is not None


def rewritten(sql: str, dialect: str | None) -> str:
    """Return the statement in a form that sqlglot is more likely to parse."""
    strings: list[str] = []
    pieces, end = [], 0
    for token in tokens_of(sql, dialect):
        if dialect in _SPARK and token.text.lower() in ("'path'", '"path"'):
            pieces.append(" path ")
        elif token.kind is not Kind.COMMENT:
            text = f"'{len(strings)}'" if token.kind is Kind.STRING else token.text
            strings += [token.text] * (token.kind is Kind.STRING)
            pieces.append(" " * (token.start > end) + text)
            end = token.end
    # A zero-width space comes along when SQL is copied from a page.
    text = "".join(pieces).replace("\u200b", "").strip(" ;")
    if dialect == "oracle":
        text = text.translate(_FULL_WIDTH)
    for rule, pattern in _COMPILED:
        if not rule.dialects or dialect in rule.dialects:
            text = pattern.sub(rule.replacement, text).strip()
    text = _INSERTED_COLUMNS.sub(lambda it: it[1] + _QUALIFIER.sub("", it[2]), text)
    text = _plain_definition(text, dialect) or text
    return re.sub(r"'(\d+)'", lambda found: strings[int(found[1])], text)


def _plain_definition(sql: str, dialect: str | None) -> str | None:
    """Reduce a CREATE TABLE or VIEW to its name, its columns' names, and its query."""
    tokens = opening_tokens(sql, dialect)
    keywords = keywords_of(tokens)
    kind_at = find_outermost(tokens[:14], ("TABLE", "VIEW"))
    if keywords[0] not in ("CREATE", "REPLACE", "ALTER") or keywords[kind_at] not in (
        "TABLE",
        "VIEW",
    ):
        return None
    start = skip_words(keywords, kind_at + 1, ("IF", "NOT", "EXISTS"))
    name, end = spelt_name_at(tokens, start, dialect)
    if not name:
        return None

    def text_of(part: Sequence[Token]) -> str:
        return sql[part[0].start : part[-1].end]

    is_temporary = not _TEMPORARY.isdisjoint(keywords[:kind_at])
    head = f"CREATE {'TEMPORARY ' * is_temporary}{text_of(tokens[kind_at:end])}"
    list_at = find_outermost(tokens, ("(", "AS"), end) if keywords[end] == "," else end
    entries = split_list(group_at(tokens, list_at)[0])
    listed = [each[0].text for each in entries if each[0].keyword not in _NOT_A_COLUMN]
    if query := _query_in(tokens, end):
        listed = [] if query[0].start <= tokens[list_at].start else listed
        is_table = query[0].keyword not in ("SELECT", "SEL", "WITH", "(", "FROM", "VALUES", "TABLE")
        body = "SELECT * FROM " * is_table + _AFTER_A_QUERY.sub("", text_of(query))
        if dialect in MYSQL and keywords[kind_at] == "TABLE" and listed:
            listed = [f"{each} int" for each in listed]
        return f"{head} {'(' + ', '.join(listed) + ')' if listed else ''} AS {body}"
    for at, keyword in enumerate(keywords[: len(tokens)]):
        if keyword == "PARTITIONED" and dialect in _SPARK:
            listed += [each[0].text for each in split_list(group_at(tokens, at + 2)[0]) if each[1:]]
    columns = [f"{each} int" for each in listed if each.upper() != "LIKE"]
    others = (
        (keyword, at + 1 + (keywords[at + 1] == "("))
        for at, keyword in enumerate(keywords[: len(tokens)])
        if keyword in ("REFERENCES", "INHERITS", "OF") or (keyword == "LIKE" and at <= end + 1)
    )
    for keyword, at in others:
        if other := tokens[at : spelt_name_at(tokens, at, dialect)[1]]:
            is_key = keyword == "REFERENCES"
            columns.append(f"{'FOREIGN KEY (k) REFERENCES' if is_key else 'LIKE'} {text_of(other)}")
    return f"{head} ({', '.join(columns)})" if columns and "SELECT" not in keywords else None


def _query_in(tokens: Sequence[Token], start: int) -> Sequence[Token]:
    """Find the query of a CREATE, after the name that ends at `start`."""
    keywords = keywords_of(tokens)
    for at, keyword in outermost(tokens):
        if (
            at >= start
            and keyword == "AS"
            and keywords[at - 1] not in ("STORED", "STORE", "DEFINED")
        ):
            return tokens[at + 1 :]
        if (
            start <= at <= start + 1
            and keyword in ("CLONE", "COPY")
            and keywords[at + 1] != "GRANTS"
        ):
            return tokens[at + 1 : spelt_name_at(tokens, at + 1, None)[1]]
        opening = keywords[skip_words(keywords, at, ("(",))]
        if at >= start and opening == "SELECT":
            return tokens[at:]
    return []
