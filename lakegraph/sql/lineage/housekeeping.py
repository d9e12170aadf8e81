"""Recognises statements that move no data, without parsing them. sqlglot cannot parse many of
these, and does not need to.
"""

from collections.abc import Sequence
from dataclasses import replace

from lakegraph.sql.lineage.column_edits import Edit, column_edits
from lakegraph.sql.lineage.lexer import Kind, Token
from lakegraph.sql.lineage.mentions import mentioned_among
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import Analysis, TableName, folded, mention_of
from lakegraph.sql.lineage.skimming import BEFORE_A_TARGET, MODIFIERS, target_positions
from lakegraph.sql.lineage.tokens import (
    keywords_of,
    name_at,
    skip_words,
    split_list,
    words,
)

_ABOUT_DATA = words("SELECT WITH INSERT UPDATE DELETE MERGE")
NOT_ABOUT_DATA = words(
    "GRANT REVOKE DENY SET RESET UNSET COMMIT ROLLBACK SAVEPOINT RELEASE START ABORT ANALYZE "
    "VACUUM OPTIMIZE SHOW DESCRIBE DESC EXPLAIN COMMENT MSCK REFRESH INVALIDATE COMPUTE COLLECT "
    "LOCK UNLOCK PRAGMA CHECKPOINT DEALLOCATE DISCARD REINDEX UNCACHE ADD LIST LS KILL EXIT QUIT "
    "BEGIN END SAVE DBCC BACKUP RESTORE RECONFIGURE REVERT ENABLE DISABLE FLUSH PURGE CLUSTER "
    "NOTIFY LISTEN REMOVE RM UNDROP HELP BT ET REPAIR FSCK LOGOFF"
)
_OTHER_OBJECTS = words(
    "INDEX SCHEMA DATABASE CATALOG ROLE USER LOGIN SEQUENCE EXTENSION TYPE DOMAIN SESSION SYSTEM "
    "WAREHOUSE STAGE STATISTICS POLICY TABLESPACE FILE INTEGRATION STORAGE SERVER WIDGET TAG GROUP "
    "COLUMNSTORE BITMAP FULLTEXT SPATIAL DIRECTORY DEFAULT ACCOUNT VOLUME PARTITION OPERATOR CAST "
    "PROCEDURE PROC FUNCTION TRIGGER PACKAGE TASK EVENT PIPE MACRO ALERT AGGREGATE AUTHORIZATION "
    "MASKING ROW NETWORK RESOURCE NOTIFICATION API SECURITY SHARE SECRET PUBLICATION COLLATION"
)
_HOLDING_ROWS = words("TABLE VIEW STREAM SYNONYM")
# Every table that one of these names is its own target.
_ONLY_ABOUT_THEIR_TARGETS = words("GRANT REVOKE DENY COMMENT")
_EXPLAINING = words("EXPLAIN DESCRIBE DESC")


def analyse_housekeeping(
    tokens: Sequence[Token], dialect: str | None, namespace: Namespace
) -> Analysis | None:
    """Analyse a statement from its keywords alone. Returns None if it has to be parsed."""
    while tokens and tokens[-1].keyword == ";":
        tokens = tokens[:-1]
    if not tokens:
        return Analysis(())
    if any(token.keyword == ";" or token.kind is Kind.DAMAGE for token in tokens):
        return None
    analysis = _from_keywords(tokens, dialect, namespace)
    if analysis is None or analysis.uses:
        return analysis
    return replace(analysis, mentions=_other_tables(tokens, dialect, namespace))


def _from_keywords(
    tokens: Sequence[Token], dialect: str | None, namespace: Namespace
) -> Analysis | None:
    keywords = keywords_of(tokens)
    first, kind_at = keywords[0], skip_words(keywords, 1, MODIFIERS)

    def tables_listed(start: int) -> tuple[TableName, ...]:
        items = split_list(tokens[skip_words(keywords, start, BEFORE_A_TARGET) :])
        names = (name_at(item, 0, dialect)[0] for item in items)
        return tuple(map(namespace.complete, filter(None, names)))

    if schema := _default_schema(tokens, keywords):
        return Analysis((), uses=(*namespace.defaults[:-1], schema))
    if first == "TRUNCATE":
        return Analysis((), empties=() if "PARTITION" in keywords else tables_listed(1))
    if first == "DROP" and keywords[kind_at] in ("PROCEDURE", "PROC", "FUNCTION", "TASK"):
        return Analysis((), drops_routine=next(iter(tables_listed(kind_at + 1)), None))
    if first == "DROP":
        holds_rows = keywords[kind_at] in _HOLDING_ROWS and keywords[kind_at + 1] != "FUNCTION"
        return Analysis((), drops=tables_listed(kind_at + 1) if holds_rows else ())
    if first == "ALTER" and keywords[kind_at] in _HOLDING_ROWS and "SELECT" not in keywords:
        return _alteration(tokens, dialect, namespace)
    is_other_object = first in ("CREATE", "ALTER") and keywords[kind_at] in _OTHER_OBJECTS
    is_upkeep = keywords[:2] in (["UPDATE", "STATISTICS"], ["USE", "ROLE"], ["USE", "WAREHOUSE"])
    is_opening = first == "BEGIN" and not _ABOUT_DATA.isdisjoint(keywords)
    if is_other_object or is_upkeep or (first in NOT_ABOUT_DATA and not is_opening):
        return Analysis(())
    return None


def _default_schema(tokens: Sequence[Token], keywords: list[str]) -> str | None:
    """Return the schema that the statement makes the default, if it does so without USE."""
    match keywords[: len(tokens)]:
        case ["SET", "SEARCH_PATH", _, _] | ["SET", "SEARCH_PATH", _, _, ",", *_]:
            return tokens[3].name.strip("'").partition(",")[0].replace("$user", "") or None
        case ["ALTER", "SESSION", "SET", "CURRENT_SCHEMA", "=", _] | ["DATABASE", _]:
            return tokens[-1].name
    return None


def _alteration(tokens: Sequence[Token], dialect: str | None, namespace: Namespace) -> Analysis:
    """Analyse an ALTER TABLE, which matters only if it changes which columns there are."""
    name, edits = column_edits(tokens, dialect)
    edits = [each for each in edits if each.kind is not Edit.RETYPE or each.is_placed]
    if not (name and edits):
        return Analysis(())
    only_appends = all(each.kind is Edit.ADD and not each.is_placed for each in edits)
    added = [each.column[0] for each in edits] if only_appends else None
    namespace.alter(table := namespace.complete(name), added)
    return Analysis((), alters=table)


def _other_tables(
    tokens: Sequence[Token], dialect: str | None, namespace: Namespace
) -> frozenset[TableName]:
    """Find the tables that the statement may name beside its own target."""
    keywords = keywords_of(tokens)
    first = keywords[0]
    if first in _ONLY_ABOUT_THEIR_TARGETS:
        return frozenset()
    start = _target_position(tokens, keywords)
    target, end = name_at(tokens, start, dialect)
    if "SELECT" in keywords or (first in _EXPLAINING and not _ABOUT_DATA.isdisjoint(keywords)):
        return mentioned_among([*tokens[:start], *tokens[end:]], dialect, namespace.defaults)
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


def _target_position(tokens: Sequence[Token], keywords: list[str]) -> int:
    """Return where the name of the statement's own table starts, or else the statement's end."""
    if keywords[:2] == ["ALTER", "TABLE"]:
        return skip_words(keywords, 1, BEFORE_A_TARGET)
    if "POLICY" in keywords[:4] and "ON" in keywords:
        return keywords.index("ON") + 1
    if keywords[0] in _EXPLAINING:
        return min(target_positions(tokens, after=keywords[:3]), default=len(tokens))
    return len(tokens)
