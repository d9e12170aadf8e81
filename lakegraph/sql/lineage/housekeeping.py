"""Recognises statements that move no data, without parsing them. sqlglot cannot parse many of
these, and does not need to.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lakegraph.sql.lineage.lexer import T_SQL, Kind, Token, code_of
from lakegraph.sql.lineage.mentions import mentioned_among
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import Analysis, TableName, folded, mention_of
from lakegraph.sql.lineage.skimming import (
    BEFORE_A_TARGET,
    MODIFIERS,
    name_at,
    opening_tokens,
    skip_words,
    target_positions,
    words,
)

_ABOUT_DATA = words("SELECT WITH INSERT UPDATE DELETE MERGE")
_NOT_ABOUT_DATA = words(
    "GRANT REVOKE DENY SET RESET UNSET COMMIT ROLLBACK SAVEPOINT RELEASE START ABORT ANALYZE "
    "VACUUM OPTIMIZE SHOW DESCRIBE DESC EXPLAIN COMMENT MSCK REFRESH INVALIDATE COMPUTE COLLECT "
    "TRUNCATE LOCK UNLOCK PRINT PROMPT PRAGMA CHECKPOINT DEALLOCATE DISCARD REINDEX UNCACHE ADD "
    "LIST KILL WHENEVER SPOOL EXIT QUIT END GO"
)
_OTHER_OBJECTS = words(
    "INDEX SCHEMA DATABASE CATALOG ROLE USER LOGIN SEQUENCE EXTENSION TYPE DOMAIN SESSION SYSTEM "
    "WAREHOUSE STAGE STATISTICS POLICY TABLESPACE"
)
_MOVING_A_TABLE = words("RENAME SWAP SWITCH EXCHANGE APPEND ATTACH SCHEMA SELECT")
_CHANGING_COLUMNS = words("ADD DROP CHANGE REPLACE MODIFY ALTER")
# Every table that one of these names is its own target.
_ONLY_ABOUT_THEIR_TARGETS = words("GRANT REVOKE DENY COMMENT")
_EXPLAINING = words("EXPLAIN DESCRIBE DESC")


def analyse_housekeeping(sql: str, dialect: str | None, namespace: Namespace) -> Analysis | None:
    """Analyse a statement from its keywords alone. Returns None if it has to be parsed."""
    if any(token.keyword in _ABOUT_DATA for token in islice(code_of(sql, dialect), 1)):
        return None
    tokens = opening_tokens(sql, dialect)
    analysis = _from_keywords(tokens, dialect, namespace)
    if analysis is None or analysis.uses or not tokens:
        return analysis
    return replace(analysis, mentions=_other_tables(tokens, dialect, namespace))


def _from_keywords(
    tokens: list[Token], dialect: str | None, namespace: Namespace
) -> Analysis | None:
    keywords = [token.keyword for token in tokens if token.keyword != ";"]
    if not keywords:
        return Analysis(())
    first = keywords[0]
    if first == "DECLARE":
        namespace.variables.update(_declared(tokens))
    if ";" in (token.keyword for token in tokens[: len(keywords)]) or any(
        token.kind is Kind.DAMAGE for token in tokens
    ):
        return None
    # T-SQL needs no semicolon, so other statements may follow a harmless one.
    if dialect in T_SQL and first != "GRANT" and target_positions(tokens, anywhere=True):
        return None
    if keywords[:2] == ["SET", "SEARCH_PATH"] and len(keywords) == 4:
        return Analysis((), uses=(*namespace.defaults[:-1], tokens[3].name.strip("'")))
    if first == "RENAME" and len(tokens) > 1:
        return _renaming(tokens, dialect, namespace)
    if keywords[:2] == ["ALTER", "TABLE"] and _MOVING_A_TABLE.isdisjoint(keywords):
        if not _CHANGING_COLUMNS.isdisjoint(keywords[1:]):
            start = skip_words([*keywords, ""], 1, BEFORE_A_TARGET)
            if table := name_at(tokens, start, dialect)[0]:
                namespace.outdate(namespace.complete(table))
                return Analysis((), alters=namespace.complete(table))
        return Analysis(())
    is_transaction = (
        first == "BEGIN" and len(keywords) <= 6 and not target_positions(tokens, anywhere=True)
    )
    is_query = first == "SET" and "SELECT" in keywords
    kind = next((keyword for keyword in keywords[1:] if keyword not in MODIFIERS), "")
    if (
        (first in _NOT_ABOUT_DATA and not is_query)
        or (first == "DECLARE" and "SELECT" not in keywords)
        or (first in ("CREATE", "ALTER", "DROP") and kind in _OTHER_OBJECTS)
        or is_transaction
    ):
        return Analysis(())
    return None


def _other_tables(
    tokens: list[Token], dialect: str | None, namespace: Namespace
) -> frozenset[TableName]:
    """Find the tables that the statement may name beside its own target."""
    keywords = [*(token.keyword for token in tokens), ""]
    first = keywords[0]
    if first in _ONLY_ABOUT_THEIR_TARGETS:
        return frozenset()
    start = _target_position(tokens, keywords)
    target, end = name_at(tokens, start, dialect)
    holds_a_query = "SELECT" in keywords or (
        first in _EXPLAINING and not _ABOUT_DATA.isdisjoint(keywords)
    )
    if holds_a_query or (first == "DECLARE" and "%" in keywords):
        return mentioned_among([*tokens[:start], *tokens[end:]], dialect, namespace.defaults)
    if first in ("SET", "DECLARE"):
        # A variable can hold a table's name, or SQL that is run later.
        values = [t for t in tokens if t.kind is Kind.STRING and {".", " "} & set(t.text)]
        return mentioned_among(values, dialect, namespace.defaults)
    named = (
        name_at(tokens, index + 1, dialect)[0]
        for index, keyword in enumerate(keywords)
        if keyword in ("REFERENCES", "INHERIT")
        or (keywords[index - 1], keyword) in (("DETACH", "PARTITION"), ("(", "TABLE"))
        or (keyword == "FROM" and keywords[:2] == ["ALTER", "TABLE"])
    )
    own = target and folded(namespace.complete(target))
    tables = map(namespace.complete, filter(None, named))
    return frozenset(mention_of(table) for table in tables if folded(table) != own)


def _target_position(tokens: list[Token], keywords: list[str]) -> int:
    """Return where the name of the statement's own table starts, or else the statement's end."""
    if keywords[:2] == ["ALTER", "TABLE"]:
        return skip_words(keywords, 1, BEFORE_A_TARGET)
    if "POLICY" in keywords[:4] and "ON" in keywords:
        return keywords.index("ON") + 1
    if keywords[0] in _EXPLAINING:
        return min(target_positions(tokens, anywhere=True), default=len(tokens))
    return len(tokens)


def _declared(tokens: list[Token]) -> Iterator[str]:
    for before, name in zip(tokens[::2], tokens[1::2], strict=False):
        if before.keyword not in ("DECLARE", ",") or not name.is_name:
            return
        yield name.name.lower()


def _renaming(tokens: list[Token], dialect: str | None, namespace: Namespace) -> Analysis | None:
    old, after = name_at(tokens, 1 + (tokens[1].keyword == "TABLE"), dialect)
    new, end = name_at(tokens, after + 1, dialect)
    if not old or not new or any(token.keyword != ";" for token in tokens[end:]):
        return None
    return Analysis((), renames=(namespace.complete(old), namespace.complete(new)))
