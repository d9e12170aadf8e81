"""Tells the statements that use variables, cursors, calls or dynamic SQL from plain ones."""

from collections.abc import Sequence
from dataclasses import replace

from lakegraph.sql.blocks.nodes import (
    Argument,
    Assignment,
    Call,
    Cursor,
    DynamicSql,
    Evaluation,
    Fetch,
    Node,
    Open,
    Statement,
    Unread,
    VariablePath,
)
from lakegraph.sql.blocks.stream import TokenStream
from lakegraph.sql.lineage.lexer import MYSQL, T_SQL, Kind, Token
from lakegraph.sql.lineage.tokens import (
    find_outermost,
    group_at,
    keywords_of,
    outermost,
    spelt_name_at,
    split_list,
    words,
)

Tokens = Sequence[Token]

QUERY_WORDS = words("SELECT SEL WITH VALUES")
_CHANGING_ROWS = words("INSERT UPDATE DELETE MERGE")
SQL_WORDS = (
    QUERY_WORDS
    | _CHANGING_ROWS
    | words(
        "ALTER ANALYZE COMMENT COMMIT COPY CREATE DROP GRANT LOCK RENAME REPLACE REVOKE ROLLBACK "
        "SAVEPOINT SET TRUNCATE USE"
    )
)
# These statements have no effect on lineage, beyond any query in their expressions.
_EVALUATING = words(
    "ASSERT BREAK CLOSE CONTINUE EXIT GOTO ITERATE LEAVE MOVE NULL PRINT RAISE RAISERROR RESIGNAL "
    "SIGNAL THROW WAITFOR GET"
)
_BEFORE_A_TABLES_INTO = words("INSERT MERGE IGNORE REPLACE ALL FIRST ERRORS")
_NOT_A_VARIABLE = words("TEMP TEMPORARY UNLOGGED TABLE OUTFILE DUMPFILE")
# Outside a block too, SELECT INTO fills variables in these dialects, and not a new table.
_ALWAYS_INTO_VARIABLES = MYSQL | {"oracle", "snowflake", "teradata"}
_RUNNING_TEXT = ("sp_executesql", "exec_ddl_statement", "sysexecsql")
_COMPOUND_OPERATORS = frozenset("+-*/%&|^")


def variable_name(token: Token) -> str:
    return token.name.lower()


def assignment_at(tokens: Tokens, *also: str) -> tuple[int, int]:
    """Return where the first `:=` or `=` outside brackets starts and ends, or else the end."""
    at = find_outermost(tokens, ("=", *also))
    return at - (0 < at < len(tokens) and tokens[at - 1].keyword == ":"), at + 1


def assignment_of(
    target: VariablePath, value: Tokens, stream: TokenStream, is_partial: bool = False
) -> Node:
    """Read an assignment. Its value may be a whole statement in parentheses."""
    line, (inside, end) = stream.line_of(value[0]), group_at(value, 0)
    first = inside[0].keyword if inside and end == len(value) and not is_partial else ""
    if first == "EXECUTE":
        return _dynamic(inside, inside[2:], stream, [target])
    if first == "CALL":
        return _execution(inside, 0, stream, is_in_block=True)
    if first in QUERY_WORDS | _CHANGING_ROWS:
        return Statement(line, stream.text_of(inside), [target])
    return Assignment(line, target, stream.text_of(value), is_partial)


def query_of(tokens: Tokens, into: VariablePath, stream: TokenStream) -> Node:
    """Read the query of a cursor or a loop, which may be dynamic SQL."""
    line, first = stream.line_of(tokens[0]), tokens[0].keyword
    if len(tokens) == 1 and stream.dialect == "snowflake":
        # This is a cursor over a result set.
        return Assignment(line, into, tokens[0].text)
    if first == "EXECUTE" or first not in (*QUERY_WORDS, *_CHANGING_ROWS, "("):
        return _dynamic(tokens, tokens[first == "EXECUTE" :], stream, [into])
    locking = (at for at, word in outermost(tokens[:-1]) if word == "FOR")
    end = next((at for at in locking if tokens[at + 1].keyword in ("UPDATE", "READ")), None)
    return Statement(line, stream.text_of(tokens[:end]), [into])


def arguments_of(tokens: Tokens, stream: TokenStream) -> list[Argument]:
    arguments = []
    for item in split_list(tokens):
        keywords = keywords_of(item[:3])
        item = item[
            keywords[0] in ("IN", "OUT") : len(item) - (item[-1].keyword in ("OUT", "OUTPUT"))
        ]
        if keywords[1:3] in (["=", ">"], [":", "="]):
            arguments.append(Argument(stream.text_of(item[3:]), variable_name(item[0])))
        elif keywords[1] == "=" and stream.dialect in T_SQL:
            arguments.append(Argument(stream.text_of(item[2:]), variable_name(item[0])))
        else:
            arguments.append(Argument(stream.text_of(item)))
    return arguments


def statement_of(tokens: Tokens, stream: TokenStream, is_in_block: bool) -> list[Node]:
    """Read a statement that holds no other."""
    line, keywords = stream.line_of(tokens[0]), keywords_of(tokens[:3])
    first = keywords[0]
    if is_in_block and first not in SQL_WORDS and (assignment := _assignment(tokens, stream)):
        return [assignment]
    if stream.dialect == "oracle" and keywords[1] in ("(", ".") and first in _EVALUATING:
        # PL/SQL lacks most of those statements, so this is a procedure's name.
        first = ""
    match first:
        case "SET":
            return _set(tokens, stream, is_in_block)
        case "CALL" | "EXEC" | "EXECUTE":
            return [_execution(tokens, 0, stream, is_in_block)]
        case "PREPARE" if tokens[3:]:
            start = find_outermost(tokens, ("AS", "FROM")) + 1
            is_text = keywords[2] == "FROM" and stream.dialect not in ("trino", "presto", "athena")
            if is_text:
                return [_dynamic(tokens, tokens[start:], stream)]
            return [Statement(line, stream.text_of(tokens[start:]))]
        case "OPEN" if tokens[1:]:
            return _open(tokens, stream)
        case "FETCH":
            return _fetch(tokens, stream)
        case "RETURN":
            return _return(tokens, stream)
        case "PERFORM" if tokens[1:]:
            query = Evaluation(line, f"EXISTS (SELECT {stream.text_of(tokens[1:])})")
            return [_function_call(tokens, stream) or query]
        case "SELECT":
            if nodes := _select_of_no_table(tokens, stream, is_in_block):
                return nodes
        case "RENAME" if keywords[1] == "TABLE":
            return [
                Statement(line, f"RENAME TABLE {stream.text_of(it)}")
                for it in split_list(tokens[2:])
            ]
        case "PIPE" if keywords[1] == "ROW":
            return []
        case _ if first in _EVALUATING:
            return evaluations_in(tokens, stream)
        case "INSERT" if stream.dialect in T_SQL:
            if (at := find_outermost(tokens, ("EXEC", "EXECUTE"))) < len(tokens):
                return [_execution(tokens, at, stream, is_in_block)]
        case "INSERT" if stream.dialect == "oracle":
            # `VALUES r`, with no parentheses, inserts a whole record.
            at = find_outermost(tokens, ("VALUES",))
            if tokens[at + 1 :] and (record := _variable_at(tokens, at + 1)[0]):
                sql = f"{stream.text_of(tokens[:at])} SELECT {record[-1]}.* FROM dual"
                return [Statement(line, sql)]
        case _ if first not in SQL_WORDS and is_in_block and stream.dialect == "oracle":
            if call := _call(tokens, 0, stream):
                return [call]
    return [_plain(tokens, stream, is_in_block)]


def evaluations_in(tokens: Tokens, stream: TokenStream) -> list[Node]:
    """Return the queries in a condition or another expression, each with its parentheses."""
    found: list[Node] = []
    depth, query_depth, start = 0, 0, 0
    for at, token in enumerate(tokens):
        depth += token.keyword == "("
        if not query_depth and token.keyword in ("SELECT", "WITH") and depth:
            if tokens[at - 1].keyword == "(":
                query_depth, start = depth, at - 1
        elif token.keyword == ")":
            if depth == query_depth:
                text = stream.text_of(tokens[start : at + 1])
                found.append(Evaluation(stream.line_of(tokens[start]), f"EXISTS {text}"))
                query_depth = 0
            depth = max(0, depth - 1)
    return found


def _function_call(tokens: Tokens, stream: TokenStream) -> Call | None:
    """Read `SELECT f(…)` or `PERFORM f(…)`, as PostgreSQL calls a function that writes."""
    is_call = find_outermost(tokens, (")",)) == len(tokens) - 1
    is_call &= keywords_of(tokens[:4])[3] not in QUERY_WORDS
    call = _call(tokens, 1, stream) if is_call and stream.dialect == "postgres" else None
    return call and replace(call, may_be_built_in=True)


def _select_of_no_table(tokens: Tokens, stream: TokenStream, is_in_block: bool) -> list[Node]:
    """Read a SELECT with no FROM as the assignments or the call that it is, if it is one."""
    end = find_outermost(tokens, ("FROM", "WHERE", "UNION"))
    if tokens[end:] and [each.keyword for each in tokens[end:]] != ["FROM", "DUAL"]:
        return []
    into_at = find_outermost(tokens, ("INTO",))
    values = split_list(tokens[1 : min(into_at, end)])
    if stream.dialect in T_SQL:
        assignments = [_assignment(it, stream) if it[0].text[0] == "@" else None for it in values]
        return list(filter(None, assignments)) if all(assignments) else []
    if into_at < end and (is_in_block or stream.dialect in _ALWAYS_INTO_VARIABLES):
        into = _variables_at(tokens, into_at + 1)[0]
        pairs = zip(into, values, strict=True) if len(into) == len(values) else ()
        return [assignment_of(target, value, stream) for target, value in pairs]
    return list(filter(None, [_function_call(tokens, stream)]))


def _plain(tokens: Tokens, stream: TokenStream, is_in_block: bool) -> Statement:
    line, sql = stream.line_of(tokens[0]), stream.text_of(tokens)
    if stream.dialect in T_SQL:
        return _tsql_select(tokens, stream) or Statement(line, sql)
    can_fill = is_in_block or stream.dialect in _ALWAYS_INTO_VARIABLES
    if not can_fill or tokens[0].keyword not in (*QUERY_WORDS, *_CHANGING_ROWS):
        return Statement(line, sql)
    has_result = False
    for at, keyword in outermost(tokens):
        if keyword in ("SELECT", "SEL", "RETURNING", "RETURN", "INSERT"):
            has_result = keyword != "INSERT"
        elif (
            keyword == "INTO" and has_result and tokens[at - 1].keyword not in _BEFORE_A_TABLES_INTO
        ):
            into, end = _variables_at(tokens, at + 1)
            start = at - 2 * (tokens[at - 1].keyword == "COLLECT")
            if into:
                return Statement(
                    line, f"{stream.text_of(tokens[:start])} {stream.text_of(tokens[end:])}", into
                )
    return Statement(line, sql)


def _tsql_select(tokens: Tokens, stream: TokenStream) -> Statement | None:
    """Read `SELECT @a = x, @b = y FROM t` as a query whose result goes into variables."""
    start = find_outermost(tokens, ("SELECT", *_CHANGING_ROWS))
    if start == len(tokens) or tokens[start].keyword != "SELECT":
        return None
    pieces, into, copied_to = [], [], 0
    for at, keyword in outermost(tokens[: find_outermost(tokens, ("FROM", "WHERE"), start)]):
        is_compound = keyword == "=" and tokens[at - 1].keyword in _COMPOUND_OPERATORS
        variable = at - 1 - is_compound
        if keyword != "=" or variable <= start or tokens[variable].text[0] != "@":
            continue
        before = tokens[variable - 1]
        if before.keyword in ("SELECT", "DISTINCT", ",", ")") or before.kind is Kind.NUMBER:
            into.append((variable_name(tokens[variable]),))
            pieces.append(stream.text_of(tokens[copied_to : at if is_compound else variable]))
            copied_to = at + 1
    sql = " ".join([*pieces, stream.text_of(tokens[copied_to:])])
    return Statement(stream.line_of(tokens[0]), sql, into) if into else None


def _variables_at(tokens: Tokens, start: int) -> tuple[list[VariablePath], int]:
    """Read the list of variables after INTO, and return the position after it."""
    start += start < len(tokens) and tokens[start].keyword == "STRICT"
    if start < len(tokens) and tokens[start].text.startswith("#"):
        return [], start
    variables: list[VariablePath] = []
    while start < len(tokens) and (variables or tokens[start].keyword not in _NOT_A_VARIABLE):
        path, start, _ = _variable_at(tokens, start)
        variables += [path] if path else []
        if not path or start == len(tokens) or tokens[start].keyword != ",":
            break
        start += 1
    return variables, start


def _variable_at(tokens: Tokens, at: int) -> tuple[VariablePath, int, bool]:
    """Read `x`, `:x`, `r.field` or `rows(i).field`. The flag tells whether it has an index."""
    at += tokens[at].keyword == ":"
    path: list[str] = []
    has_index = False
    while at < len(tokens) and tokens[at].is_name:
        path.append(variable_name(tokens[at]))
        at += 1
        while at < len(tokens) and tokens[at].keyword in ("(", "["):
            if tokens[at].keyword == "(" and tokens[at].start > tokens[at - 1].end + 1:
                break
            at, has_index = find_outermost(tokens, (")", "]"), at) + 1, True
        if at >= len(tokens) or tokens[at].keyword != ".":
            break
        at += 1
    return tuple(path), min(at, len(tokens)), has_index


def _assignment(tokens: Tokens, stream: TokenStream, sigil: str = "") -> Node | None:
    path, end, has_index = _variable_at(tokens, 0)
    operator, value_start = assignment_at(tokens)
    if not path or not (value := tokens[value_start:]):
        return None
    if operator == end + 1 and tokens[end].keyword in _COMPOUND_OPERATORS:
        expression = f"{stream.text_of(tokens[: end + 1])} ({stream.text_of(value)})"
        return Assignment(stream.line_of(tokens[0]), path, expression)
    target = (sigil + path[0], *path[1:])
    return assignment_of(target, value, stream, has_index) if operator == end else None


def _set(tokens: Tokens, stream: TokenStream, is_in_block: bool) -> list[Node]:
    dialect, keywords = stream.dialect, keywords_of(tokens[:5])
    line, is_named_variable = stream.line_of(tokens[0]), keywords[1] in ("VAR", "VARIABLE")
    rest = tokens[1 + is_named_variable :]
    sigil = "$" * (dialect == "snowflake")
    sets_variables = (
        is_named_variable
        or dialect in ("bigquery", "snowflake")
        or (is_in_block and dialect not in ("postgres", "redshift", "oracle"))
    )
    if rest and (sets_variables or rest[0].text[0] == "@"):
        if keywords[3] == "CURSOR" and (query := rest[find_outermost(rest, ("FOR",)) + 1 :]):
            name = variable_name(rest[0])
            return [Cursor(line, name, query_of(query, (name,), stream))]
        if rest[0].keyword == "(":
            names, end = group_at(rest, 0)
            into = [(sigil + variable_name(each[0]),) for each in split_list(names)]
            values = group_at(rest, end + 1)[0]
            sql = stream.text_of(values).replace("AS STRUCT", "", 1).replace("as struct", "", 1)
            is_query = bool(values) and values[0].keyword in QUERY_WORDS
            return [Statement(line, sql if is_query else f"SELECT {sql}", into)]
        assignments = [_assignment(each, stream, sigil) for each in split_list(rest)]
        if all(assignments):
            return list(filter(None, assignments))
    return [Statement(line, stream.text_of(tokens))]


def _execution(tokens: Tokens, at: int, stream: TokenStream, is_in_block: bool) -> Node:
    """Read the CALL, EXEC or EXECUTE at a position."""
    rest, line = tokens[at + 1 :], stream.line_of(tokens[0])
    keywords, insert = keywords_of(rest[:3]), stream.text_of(tokens[:at])
    if tokens[at].keyword == "EXECUTE" and stream.dialect not in T_SQL:
        is_immediate = keywords[0] == "IMMEDIATE"
        if is_immediate or (is_in_block and stream.dialect in ("postgres", "redshift")):
            return _dynamic(tokens, rest[is_immediate:], stream)
        if keywords[0] == "TASK":
            return _call(tokens, at + 2, stream) or Statement(line, stream.text_of(tokens))
        if stream.dialect not in ("oracle", "teradata"):
            # The statement was read where it was prepared.
            return Evaluation(line, "")
    if keywords[0] == "(":
        return DynamicSql(
            line, stream.text_of(tokens), stream.text_of(group_at(rest, 0)[0]), insert=insert
        )
    if keywords[0] == "AS":
        return Evaluation(line, "")
    call = _call(tokens, at + 1 + 2 * (keywords[1] == "="), stream, insert)
    if call and call.name[-1].lower() in _RUNNING_TEXT and call.arguments:
        text, *others = call.arguments
        return DynamicSql(line, call.sql, text.expression, arguments=others[1:], insert=insert)
    if call and call.name[-1].lower() == "sp_rename":
        if all(
            each.expression.endswith("'") and "+" not in each.expression for each in call.arguments
        ):
            return Statement(line, call.sql)
        return Unread(line, call.sql, "It renames something whose name is only known at run time.")
    return call or Statement(line, stream.text_of(tokens))


def _call(tokens: Tokens, at: int, stream: TokenStream, insert: str = "") -> Call | None:
    # In Oracle, `name@link` is a procedure in another database.
    link = next(
        (n for n, it in enumerate(tokens[at + 1 : at + 7], at + 1) if it.text[0] == "@"), None
    )
    if link and stream.dialect == "oracle":
        remote = tokens[link - 1]._replace(text=stream.text_of(tokens[link - 1 : link + 1]))
        tokens = [*tokens[: link - 1], remote, *tokens[link + 1 :]]
    name, end = spelt_name_at(tokens, at, stream.dialect)
    if not name or name[0].startswith("@"):
        return None
    given = tokens[end:] if stream.dialect in T_SQL else group_at(tokens, end)[0]
    if not given and tokens[end:] and tokens[end].keyword not in ("(", "INTO"):
        return None
    arguments = arguments_of(given, stream)
    return Call(stream.line_of(tokens[0]), stream.text_of(tokens), name, arguments, insert)


def _dynamic(
    tokens: Tokens, rest: Tokens, stream: TokenStream, into: Sequence[VariablePath] = ()
) -> DynamicSql:
    """Read `expression [INTO variables] [USING values]`."""
    expression = rest[: find_outermost(rest, ("INTO", "USING", "BULK", "RETURNING"))]
    into = into or _variables_at(rest, find_outermost(rest, ("INTO",)) + 1)[0]
    using = rest[find_outermost(rest, ("USING",)) + 1 :]
    arguments = arguments_of(using[: find_outermost(using, ("INTO", "RETURNING"))], stream)
    line, sql = stream.line_of(tokens[0]), stream.text_of(tokens)
    return DynamicSql(line, sql, stream.text_of(expression), into, arguments)


def _open(tokens: Tokens, stream: TokenStream) -> list[Node]:
    at = 1 + (tokens[1].keyword in ("GLOBAL", ":") and len(tokens) > 2)
    line, name = stream.line_of(tokens[0]), variable_name(tokens[at])
    if query := tokens[find_outermost(tokens, ("FOR",)) + 1 :]:
        return [Cursor(line, name, query_of(query, (name,), stream))]
    return [Open(line, name, arguments_of(group_at(tokens, at + 1)[0], stream))]


def _fetch(tokens: Tokens, stream: TokenStream) -> list[Node]:
    at = find_outermost(tokens, ("INTO",))
    cursor = tokens[find_outermost(tokens, ("INTO", "BULK")) - 1]
    into = _variables_at(tokens, at + 1)[0]
    return [Fetch(stream.line_of(tokens[0]), variable_name(cursor), into)] if into else []


def _return(tokens: Tokens, stream: TokenStream) -> list[Node]:
    line, keywords = stream.line_of(tokens[0]), keywords_of(tokens[:4])
    rest = tokens[1 + (keywords[1] == "QUERY") :]
    opening = next((token.keyword for token in rest if token.keyword != "("), "")
    if opening == "EXECUTE":
        return [_dynamic(tokens, rest[1:], stream)]
    if opening in QUERY_WORDS and (rest[0].keyword != "(" or group_at(rest, 0)[1] >= len(rest)):
        return [Statement(line, stream.text_of(group_at(rest, 0)[0] or rest))]
    return evaluations_in(rest, stream)
