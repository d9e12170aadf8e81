"""Finds the tables of one statement that the parser gave up on, from its tokens alone."""

from collections.abc import Collection, Sequence

from lakegraph.sql.lineage.lexer import T_SQL, Token
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, folded
from lakegraph.sql.lineage.tokens import (
    keywords_of,
    name_at,
    opening_tokens,
    skip_words,
    spelt_name_at,
    words,
)

MODIFIERS = words(
    "OR REPLACE ALTER GLOBAL LOCAL PRIVATE TEMP TEMPORARY VOLATILE TRANSIENT EXTERNAL MATERIALIZED "
    "SECURE DYNAMIC UNLOGGED MULTISET SET UNIQUE CLUSTERED NONCLUSTERED FORCE ICEBERG STREAMING "
    "LIVE PUBLIC FOREIGN REFRESH RECURSIVE EDITIONABLE NONEDITIONABLE"
)
_TEMPORARY = words("TEMP TEMPORARY VOLATILE")
BEFORE_A_TARGET = words("INTO OVERWRITE TABLE VIEW IGNORE IF NOT EXISTS ONLY FROM")
_AFTER_THE_TABLES = words(
    "WHERE GROUP HAVING ORDER LIMIT QUALIFY WINDOW UNION EXCEPT INTERSECT MINUS SELECT SET WHEN "
    "VIEW INSERT DELETE RETURNING CLUSTER DISTRIBUTE SORT FOR OPTION CONNECT START"
)


def is_dual(name: TableName) -> bool:
    return folded(name) in (("dual",), ("sys", "dual"), ("sysibm", "sysdummy1"))


def salvage_lineage(sql: str, dialect: str | None, namespace: Namespace, problem: str) -> Analysis:
    """Recover table-level lineage from an unreadable statement that has at most one target."""
    tokens = opening_tokens(sql, dialect)
    keywords, targets = keywords_of(tokens), target_positions(tokens)
    is_query = not targets and keywords[0] in ("SELECT", "WITH") and "INTO" not in keywords
    if len(targets) != 1 and not is_query:
        return Analysis((), problem=problem)
    position = min(targets, default=-1)
    local_names = _common_table_names(tokens)
    aliases, reads = {}, set()
    for index in table_positions(keywords):
        name, after = _table_at(tokens, index, dialect)
        if not name or index == position or keywords[after] == "(":
            continue
        if not is_dual(name) and (len(name) > 1 or name[0].lower() not in local_names):
            reads.add(namespace.complete(name))
        aliases[folded(name_at(tokens, after + (keywords[after] == "AS"), dialect)[0])] = name
    tables = frozenset(reads)
    if is_query:
        return Analysis((Flow(None, tables, doubtful=tables),) if tables else (), problem=problem)
    target = _table_at(tokens, position, dialect)[0]
    if "UPDATE" in keywords[:position] or "DELETE" in keywords[:position]:
        # Its target may be an alias, and in T-SQL a CTE, of whichever table is behind that.
        is_alias = len(target) == 1 and any(
            each.name.lower() == target[0].lower()
            and before.keyword not in (".", "FROM", "JOIN", "UPDATE", "DELETE")
            and after != "."
            for before, each, after in zip(tokens, tokens[1:], keywords[2:], strict=False)
        )
        target = target and aliases.get(folded(target), () if is_alias else target)
    if not target or (dialect in T_SQL and len(target) == 1 and target[0].lower() in local_names):
        return Analysis((), problem=problem)
    target = namespace.complete(target)
    flows = (Flow(target, tables, doubtful=tables),) if tables else ()
    if keywords[0] != "CREATE":
        return Analysis(flows, problem=problem)
    is_temporary = is_temporary_name(target) or not _TEMPORARY.isdisjoint(keywords[:position])
    is_view = "VIEW" in keywords[:position]
    return Analysis(flows, target, is_temporary=is_temporary, is_view=is_view, problem=problem)


def target_positions(tokens: Sequence[Token], after: Collection[str] = ()) -> set[int]:
    """Find where the names of written tables start. A verb also counts `after` these words."""
    keywords = keywords_of(tokens)
    targets = set()
    for index, keyword in enumerate(keywords[: len(tokens)]):
        before = keywords[index - 1]
        if index == 0 and keyword in ("CREATE", "REPLACE", "ALTER") and keywords[1] != "INTO":
            start = skip_words(keywords, 1, MODIFIERS)
            if keywords[start] not in (("VIEW",) if keyword == "ALTER" else ("TABLE", "VIEW")):
                continue
        elif keyword in ("UPDATE", "DELETE", "MERGE", "INSERT"):
            is_first = index == 0 or before in (")", *after)
            if not (is_first or keyword == "INSERT") or before in ("THEN", "FOR", "ON"):
                continue
            start = index + 1
        elif keyword == "INTO" and before != "ERRORS":
            start = index
        else:
            continue
        start = skip_words(keywords, start, BEFORE_A_TARGET)
        if keywords[start] == "@" or (
            tokens[start : start + 1] and spelt_name_at(tokens, start, None)[0]
        ):
            targets.add(start)
    return targets


def _table_at(tokens: Sequence[Token], index: int, dialect: str | None) -> tuple[TableName, int]:
    """Like `name_at`, but a T-SQL table variable counts too."""
    if dialect in T_SQL and tokens[index + 1 : index + 2] and tokens[index].keyword == "@":
        name, end = name_at(tokens, index + 1, dialect)
        return ((f"@{name[0]}",) if len(name) == 1 else ()), end
    return name_at(tokens, index, dialect)


def table_positions(keywords: list[str]) -> list[int]:
    positions: list[int] = []
    # For each open parenthesis: whether it holds a query, and is within that query's FROM.
    is_query, lists_tables = [True], [False]
    for index, keyword in enumerate(keywords):
        if keyword == "(":
            is_query.append(False)
            lists_tables.append(False)
            if positions[-1:] == [index]:
                lists_tables[-1] = True
                positions.append(index + 1)
        elif keyword == ")" and len(is_query) > 1:
            is_query.pop()
            lists_tables.pop()
        elif keyword in _AFTER_THE_TABLES:
            is_query[-1] = is_query[-1] or keyword in ("SELECT", "DELETE")
            lists_tables[-1] = False
        elif (
            keyword == "JOIN"
            or (keyword == "FROM" and is_query[-1] and keywords[index - 1] != "DISTINCT")
            or (keyword == "USING" and keywords[0] in ("MERGE", "DELETE") and len(is_query) == 1)
            or (keyword == "," and lists_tables[-1])
        ):
            lists_tables[-1] = True
            positions.append(index + 1)
    return positions


def _common_table_names(tokens: Sequence[Token]) -> set[str]:
    names = set()
    keywords = keywords_of(tokens)
    opening = 0
    for index, keyword in enumerate(keywords):
        if keyword == "(":
            opening = index
            # Spark needs no AS.
            if (
                keywords[index + 1] == "SELECT"
                and index > 1
                and keywords[index - 2] in ("WITH", ",")
            ):
                names.add(tokens[index - 1].name.lower())
        elif keyword == "AS" and keywords[index + 1] in ("(", "MATERIALIZED", "NOT"):
            at = (opening if keywords[index - 1] == ")" else index) - 1
            if at > 0 and keywords[at - 1] in ("WITH", "RECURSIVE", ","):
                names.add(tokens[at].name.lower())
    return names
