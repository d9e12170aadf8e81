"""Reduces a statement to its shape, without the values in it."""

import hashlib
from itertools import pairwise

from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.lexer import Kind, Token, code_of

_PLACEHOLDER = "?"
# Without a dialect that says otherwise, text in double quotes may be a string.
_DOUBLE_QUOTES_UNCLEAR = (None, "sqlite")
_BEFORE_A_NAME = frozenset({".", "FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "AS"})
_BEFORE_A_SIGN = {*"(,=<>+-*/[", "SELECT", "WHEN", "THEN", "ELSE", "AND", "OR", "BETWEEN"}
_ACCOUNTS = frozenset({"USER", "ROLE", "LOGIN"})


def without_literals(sql: str, dialect: str | None) -> str | None:
    """Return the text with `?` for each literal or list of them, and no comments.

    Returns None if it cannot be told where the literals end.
    """
    # A dialect that is not known gets the most cautious reading.
    dialect = dialect_of(dialect or "")
    tokens = list(code_of(sql, dialect))
    if any(_has_unclear_end(token, dialect) for token in tokens):
        return None
    shape = _shape(tokens, hide_double_quoted=dialect in _DOUBLE_QUOTES_UNCLEAR)
    return "".join(" " * is_spaced + token.text for is_spaced, token in shape).strip()


def fingerprint(sql: str, dialect: str | None) -> str:
    """Hash a statement, ignoring its literals, spacing, comments and case."""
    shape = _shape(list(code_of(sql, dialect)), hide_double_quoted=False)
    text = " ".join(token.name.lower() for _, token in shape)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _has_unclear_end(token: Token, dialect: str | None) -> bool:
    if token.kind is Kind.DAMAGE:
        return True
    # Dialects disagree on whether a backslash escapes a quote, and on `#` starting a comment.
    return dialect is None and (token.text.endswith(("\\'", '\\"')) or token.text[0] == "#")


def _shape(tokens: list[Token], hide_double_quoted: bool) -> list[tuple[bool, Token]]:
    """Return each token that is kept, and whether a space comes before it."""
    while tokens and tokens[-1].keyword == ";":
        tokens.pop()
    hidden = _unquoted_values(tokens)
    shape: list[tuple[bool, Token]] = []
    for index, token in enumerate(tokens):
        is_spaced = index > 0 and tokens[index - 1].end < token.start
        if (
            index in hidden
            or token.kind in (Kind.STRING, Kind.NUMBER, Kind.DAMAGE)
            or token.keyword in ("TRUE", "FALSE")
            or (hide_double_quoted and _may_be_double_quoted_string(tokens, index))
        ):
            token = Token(Kind.SYMBOL, _PLACEHOLDER, token.start, _PLACEHOLDER)
            last = [each.keyword for _, each in shape[-2:]]
            if last[-1:] == [_PLACEHOLDER]:
                continue
            if last[1:] in (["-"], ["+"]) and last[0] in _BEFORE_A_SIGN:
                is_spaced = shape.pop()[0]
        shape.append((is_spaced, token))
    return _with_lists_collapsed(shape)


def _may_be_double_quoted_string(tokens: list[Token], index: int) -> bool:
    return (
        tokens[index].text[0] == '"'
        and not (index and tokens[index - 1].keyword in _BEFORE_A_NAME)
        and [token.keyword for token in tokens[index + 1 : index + 2]] != ["."]
    )


def _unquoted_values(tokens: list[Token]) -> set[int]:
    """Find the settings, passwords and addresses that some dialects take without quotes."""
    keywords = [token.keyword for token in tokens]
    hidden: set[int] = set()
    statement_start, hides_the_rest, is_in_address = 0, False, False
    for index, (before, keyword) in enumerate(pairwise(["", *keywords])):
        if is_in_address := is_in_address and tokens[index - 1].end == tokens[index].start:
            hidden.add(index)
        elif keyword == ";":
            statement_start, hides_the_rest = index + 1, False
        elif hides_the_rest:
            hidden.add(index)
        elif keyword == "=":
            hides_the_rest = keywords[statement_start] == "SET"
        elif keyword == "PASSWORD":
            opening = keywords[statement_start : statement_start + 4]
            hides_the_rest = opening[0] in ("CREATE", "ALTER") and not _ACCOUNTS.isdisjoint(opening)
        else:
            hides_the_rest = (before, keyword) == ("IDENTIFIED", "BY")
            is_in_address = (before, keyword) == (":", "/")
    return hidden


def _with_lists_collapsed(shape: list[tuple[bool, Token]]) -> list[tuple[bool, Token]]:
    keywords = [token.keyword for _, token in shape]
    closing = _closing_parentheses(keywords)
    kept, index = [], 0
    while index < len(shape):
        kept.append(shape[index])
        opening, index = index + 1, index + 1
        if keywords[opening - 1] not in ("IN", "VALUES") or opening not in closing:
            continue
        end = closing[opening]
        if not _is_constant(shape, opening, end):
            continue
        while keywords[opening - 1] == "VALUES" and end + 2 in closing and keywords[end + 1] == ",":
            if not _is_constant(shape, end + 2, closing[end + 2]):
                break
            end = closing[end + 2]
        placeholder = Token(Kind.SYMBOL, _PLACEHOLDER, shape[opening][1].end)
        kept += [shape[opening], (False, placeholder), (False, shape[end][1])]
        index = end + 1
    return kept


def _is_constant(shape: list[tuple[bool, Token]], opening: int, closing: int) -> bool:
    """Check that a list has only constants. These include `DATE '…'` and `now()`."""
    for index in range(opening + 1, closing):
        token, following = shape[index][1], shape[index + 1][1]
        if token.keyword in ("SELECT", "WITH", "IN", "VALUES"):
            return False
        is_typed = following.keyword in (_PLACEHOLDER, "(") or shape[index - 1][1].keyword == ":"
        if token.is_name and not is_typed and token.keyword not in ("NULL", "DEFAULT"):
            return False
    return True


def _closing_parentheses(keywords: list[str]) -> dict[int, int]:
    closing, unclosed = {}, []
    for index, keyword in enumerate(keywords):
        if keyword == "(":
            unclosed.append(index)
        elif keyword == ")" and unclosed:
            closing[unclosed.pop()] = index
    return closing
