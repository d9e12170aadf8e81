"""Finds a statement's tables from its tokens alone, without parsing it."""

import re
from itertools import islice, pairwise

from lakegraph.sql.lineage.lexer import T_SQL, Kind, Token, code_of
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.results import Analysis, Flow, TableName
from lakegraph.sql.scripts import split_script

# This also runs after the parser has missed its deadline, so it needs a bound of its own.
_MAX_TOKENS = 50_000


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MODIFIERS = words(
    "OR REPLACE ALTER GLOBAL LOCAL TEMP TEMPORARY VOLATILE TRANSIENT EXTERNAL MATERIALIZED SECURE "
    "DYNAMIC UNLOGGED MULTISET SET UNIQUE CLUSTERED NONCLUSTERED FORCE ICEBERG STREAMING LIVE"
)
_ROUTINES = words("PROCEDURE FUNCTION")
_INTO = re.compile(r"\b((?:insert|merge)\s+)?into\b", re.IGNORECASE)
_TEMPORARY = words("TEMP TEMPORARY VOLATILE")
BEFORE_A_TARGET = words("INTO OVERWRITE TABLE VIEW IGNORE IF NOT EXISTS ONLY FROM")
_NOT_A_NAME = words(
    "SELECT WITH VALUES LATERAL UNNEST TABLE SET WHERE FROM AS ON JOIN DIRECTORY LOCAL ALL FIRST "
    "STDIN TOP"
)
_AFTER_THE_TABLES = words(
    "WHERE GROUP HAVING ORDER LIMIT QUALIFY WINDOW UNION EXCEPT INTERSECT MINUS SELECT SET WHEN "
    "VIEW INSERT DELETE RETURNING CLUSTER DISTRIBUTE SORT FOR OPTION"
)


def opening_tokens(sql: str, dialect: str | None) -> list[Token]:
    return list(islice(code_of(sql, dialect), _MAX_TOKENS))


def salvage_lineage(sql: str, dialect: str | None, namespace: Namespace, problem: str) -> Analysis:
    """Recover table-level lineage from an unreadable statement that has exactly one target."""
    tokens = opening_tokens(sql, dialect)
    if body := _quoted_body(tokens):
        statements = split_script(body, dialect)
        inner = (salvage_lineage(each.sql, dialect, namespace, "") for each in statements)
        flows = (flow for each in inner if not each.is_temporary for flow in each.flows)
        return Analysis(tuple(flows), problem=problem)
    return _tables_in(tokens, dialect, namespace, problem)


def _quoted_body(tokens: list[Token]) -> str | None:
    """Return a routine's quoted body, without any INTO that fills a variable after a SELECT."""
    opening = [token.keyword for token in tokens[:5]]
    is_routine = opening[:1] == ["CREATE"] and not _ROUTINES.isdisjoint(opening)
    if not is_routine and opening[:1] != ["DO"]:
        return None
    for before, token in pairwise(tokens):
        if token.kind is Kind.STRING and before.keyword in ("AS", "DO"):
            if token.text.startswith("'"):
                body = token.text[1:-1].replace("''", "'")
            else:
                quote = token.text.find("$", 1) + 1
                body = token.text[quote:-quote]
            return _INTO.sub(lambda found: found[0] if found[1] else ",", body)
    return None


def _tables_in(
    tokens: list[Token], dialect: str | None, namespace: Namespace, problem: str
) -> Analysis:
    targets = target_positions(tokens, anywhere=dialect in T_SQL)
    if len(targets) != 1:
        return Analysis((), problem=problem)
    [position] = targets
    keywords = [token.keyword for token in tokens]
    local_names = _common_table_names(tokens)
    aliases, reads = {}, set()
    for index in _table_positions(keywords):
        name, after = name_at(tokens, index, dialect)
        if not name or index == position or keywords[after : after + 1] == ["("]:
            continue
        if len(name) > 1 or name[0].lower() not in local_names:
            reads.add(namespace.complete(name))
        alias, _ = name_at(tokens, after + (keywords[after : after + 1] == ["AS"]), dialect)
        aliases[alias] = name
    target = name_at(tokens, position, dialect)[0]
    tables = frozenset(reads)
    target = aliases.get(target, target)
    # In T-SQL, a write to a CTE goes to whichever table is behind it.
    if dialect in T_SQL and len(target) == 1 and target[0].lower() in local_names:
        return Analysis((), problem=problem)
    target = namespace.complete(target)
    flows = (Flow(target, tables, frozenset(), tables, None),) if tables else ()
    if keywords[0] != "CREATE" or not set(keywords[1:position]) <= MODIFIERS | BEFORE_A_TARGET:
        return Analysis(flows, problem=problem)
    is_temporary = is_temporary_name(target) or not _TEMPORARY.isdisjoint(keywords[:position])
    return Analysis(flows, target, is_temporary=is_temporary, problem=problem)


def target_positions(tokens: list[Token], anywhere: bool) -> set[int]:
    """Find where the names of written tables start. `anywhere` looks past the opening verb."""
    keywords = [*(token.keyword for token in tokens), ""]
    targets = set()
    for index, keyword in enumerate(keywords):
        before = keywords[index - 1]
        if keyword == "CREATE" or (keyword in ("REPLACE", "ALTER") and index == 0):
            start = skip_words(keywords, index + 1, MODIFIERS)
            if keywords[start] not in (("VIEW",) if keyword == "ALTER" else ("TABLE", "VIEW")):
                continue
        elif keyword in ("UPDATE", "DELETE", "MERGE", "INSERT"):
            is_first = before in ("", ")", ";", "BEGIN", "LOOP", "ELSE")
            if not (anywhere or is_first or keyword == "INSERT") or before in ("THEN", "FOR", "ON"):
                continue
            start = index + 1
        elif keyword == "INTO":
            start = index
        else:
            continue
        start = skip_words(keywords, start, BEFORE_A_TARGET)
        if name_at(tokens, start, None)[0]:
            targets.add(start)
    return targets


def skip_words(keywords: list[str], index: int, skipped: frozenset[str]) -> int:
    return next((at for at in range(index, index + 8) if keywords[at] not in skipped), index)


def _table_positions(keywords: list[str]) -> list[int]:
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


def _common_table_names(tokens: list[Token]) -> set[str]:
    names = set()
    keywords = [*(token.keyword for token in tokens), "", ""]
    opening = 0
    for index, keyword in enumerate(keywords):
        if keyword == "(":
            opening = index
        elif keyword == "AS" and keywords[index + 1] in ("(", "MATERIALIZED", "NOT"):
            at = (opening if keywords[index - 1] == ")" else index) - 1
            if at > 0 and keywords[at - 1] in ("WITH", "RECURSIVE", ","):
                names.add(tokens[at].name.lower())
    return names


def name_at(tokens: list[Token], index: int, dialect: str | None) -> tuple[TableName, int]:
    """Return the dotted name that starts at `index` (empty if none), and the position after it."""
    if index >= len(tokens) or not tokens[index].is_name or tokens[index].keyword in _NOT_A_NAME:
        return (), index
    parts, end = [tokens[index].name], index + 1
    while end < len(tokens):
        token, before = tokens[end], tokens[end - 1]
        touches = before.end == token.start
        if token.keyword == ".":
            parts.append("")
        elif before.keyword == "." and token.is_name:
            parts[-1] = token.name
        elif touches and dialect == "bigquery" and "-" in (token.text, before.text):
            parts[-1] += token.text
        elif touches and token.keyword not in ("(", ")", ",", ";"):
            # Part of the name is a template or a variable.
            return (), end
        else:
            break
        end += 1
    if dialect == "bigquery":
        parts = ".".join(parts).split(".")
    return (tuple(parts) if all(parts) else ()), end
