"""Finds where a T-SQL statement or condition ends, since it needs no semicolon."""

from lakegraph.sql.blocks.stream import ENDS, TokenStream
from lakegraph.sql.lineage.lexer import Token
from lakegraph.sql.lineage.tokens import words

_MAIN_VERBS = words("SELECT INSERT UPDATE DELETE MERGE")
_OPENING_WORDS = _MAIN_VERBS | words(
    "ALTER BACKUP BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE COPY CREATE DBCC DEALLOCATE "
    "DECLARE DENY DISABLE DROP ELSE ENABLE END EXEC EXECUTE FETCH GOTO GRANT IF OPEN PRINT "
    "RAISERROR RECONFIGURE RENAME RESTORE RETURN REVERT REVOKE ROLLBACK SAVE SET THROW TRUNCATE "
    "USE WAITFOR WHILE WITH"
)
# These are not reserved, so they open a statement only before certain words.
_FOLLOWED_BY = {
    "COPY": words("INTO"),
    "DISABLE": words("TRIGGER"),
    "ENABLE": words("TRIGGER"),
    "RENAME": words("OBJECT"),
}
_PARTS_OF_A_TABLE = words("COLUMN CONSTRAINT PERIOD MEMBER")
_BEFORE_A_QUERY = words("UNION ALL EXCEPT INTERSECT AS FOR")
_CTE = "a common table"
_PERMITTING = words("GRANT DENY REVOKE")
# The most tokens to look ahead for the end of a CTE's column list.
_LOOKAHEAD = 4_000


def take_statement(stream: TokenStream) -> list[Token]:
    """Take a statement's tokens, without its semicolon."""
    first = stream.take()
    return [first, *take_rest(stream, first.keyword)]


def take_rest(stream: TokenStream, first: str = "") -> list[Token]:
    """Take the rest of the statement that began with `first`, or else a whole expression."""
    taken: list[Token] = []
    depth = int(first == "(")
    # The keywords that matter so far, outside parentheses.
    seen = {_CTE if first == "WITH" else first}
    while (keyword := stream.keyword()) != ";" and keyword not in ENDS:
        if not depth and _opens_statement(stream, first, seen):
            break
        if not depth and keyword == "WITH" and _is_common_table(stream):
            seen.add(_CTE)
        elif not depth and (keyword in _OPENING_WORDS or keyword in ("VALUES", "TO", "FROM")):
            seen.add(keyword)
        depth = max(0, depth + (keyword in ("(", "CASE")) - (keyword in (")", "END")))
        taken.append(stream.take())
    return taken


def is_at_label(stream: TokenStream) -> bool:
    return stream.peek().is_name and stream.keyword(1) == ":" and stream.keyword(2) != ":"


def _opens_statement(stream: TokenStream, first: str, seen: set[str]) -> bool:
    keyword, before = stream.keyword(), stream.last.keyword
    if keyword not in _OPENING_WORDS:
        return is_at_label(stream)
    following = stream.keyword(1)
    if first in _PERMITTING and (seen.isdisjoint(("TO", "FROM")) or before == "WITH"):
        return False
    if keyword in _FOLLOWED_BY:
        return following in _FOLLOWED_BY[keyword] and first != "ALTER"
    awaits_rows = "INSERT" in seen and seen.isdisjoint(("SELECT", "VALUES", "EXEC", "EXECUTE"))
    match keyword:
        case "WITH":
            return before not in ("AS", "FOR") and _is_common_table(stream)
        case "SELECT" if before in _BEFORE_A_QUERY or (awaits_rows and first != "BULK"):
            return False
        case "EXEC" | "EXECUTE":
            return not (awaits_rows and first != "BULK") and before != "WITH"
        case "SET":
            is_awaited = "UPDATE" in seen and "SET" not in seen and following != "NOCOUNT"
            is_option = first == "ALTER" and (following == "(" or "TO" not in seen)
            is_session = not following or following in ("NOCOUNT", "ANSI_NULLS", "ANSI_PADDING")
            return not (
                is_awaited or before in ("UPDATE", "DELETE") or (is_option and not is_session)
            )
        case "UPDATE" | "DELETE" if before in ("ON", "FOR") and first != "SET":
            return False
        case "UPDATE" if following == "(":
            return False
        case "MERGE" if following in ("JOIN", "UNION", "RANGE"):
            return False
        case "ALTER" | "DROP":
            return following not in _PARTS_OF_A_TABLE and before != "OR"
        case "IF":
            return not (following == "EXISTS" and stream.keyword(2) != "(")
        case "FETCH":
            return before not in ("ROW", "ROWS")
        case "ROLLBACK":
            return before != "WITH"
        case "THROW":
            return before not in (",", "AS", "SELECT")
    if keyword in _MAIN_VERBS:
        return before not in ("THEN", "BULK") and not (
            _CTE in seen and seen.isdisjoint(_MAIN_VERBS)
        )
    return True


def _is_common_table(stream: TokenStream) -> bool:
    """Tell `WITH name [(columns)] AS (` from a hint or an option."""
    if not stream.peek(1).is_name:
        return False
    at = 2
    if stream.keyword(at) == "(":
        at += 1
        while at < _LOOKAHEAD and (stream.peek(at).is_name or stream.keyword(at) == ","):
            at += 1
        at += 1
    return stream.keyword(at) == "AS" and stream.keyword(at + 1) == "("
