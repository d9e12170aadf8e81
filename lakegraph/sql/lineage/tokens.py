"""Reads lists, names and strings from a sequence of tokens."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise

from lakegraph.sql.lineage.lexer import BACKSLASH_ESCAPES, Kind, Token, code_of
from lakegraph.sql.lineage.results import TableName, name_part
from lakegraph.sql.templates import has_placeholder

# Tokens are also read after the parser has missed its deadline, so they need a bound of their own.
_MAX_TOKENS = 50_000
_QUOTES = re.compile(r"""(\w*?)('''|\"\"\"|q'.|['"])""", re.IGNORECASE | re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOT_A_NAME = words(
    "SELECT WITH VALUES LATERAL UNNEST TABLE SET WHERE FROM AS ON JOIN DIRECTORY LOCAL ALL FIRST "
    "STDIN TOP LIMIT ELSE THEN WHEN END CASE AND OR NOT NULL GROUP ORDER INNER LEFT"
)


def opening_tokens(sql: str, dialect: str | None) -> list[Token]:
    return list(islice(code_of(sql, dialect), _MAX_TOKENS))


def keywords_of(tokens: Sequence[Token]) -> list[str]:
    """Return each token's keyword, and then empty ones, so that a look ahead needs no check."""
    return [*(token.keyword for token in tokens), *[""] * 10]


def skip_words(keywords: Sequence[str], index: int, skipped: Collection[str]) -> int:
    return next((at for at in range(index, index + 8) if keywords[at] not in skipped), index)


def outermost(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """Yield the position and keyword of each token that is outside all brackets."""
    depth = 0
    for index, token in enumerate(tokens):
        depth -= token.keyword in (")", "]")
        if depth <= 0:
            yield index, token.keyword
        depth += token.keyword in ("(", "[")


def find_outermost(tokens: Sequence[Token], keywords: Collection[str], start: int = 0) -> int:
    """Return the position of the first of these keywords outside all brackets, or else the end."""
    found = (at for at, keyword in outermost(tokens[start:]) if keyword in keywords)
    return start + next(found, len(tokens) - start)


def split_list(tokens: Sequence[Token], separator: str = ",") -> list[Sequence[Token]]:
    """Split at each separator outside all brackets. Empty items are left out."""
    cuts = [-1, *(at for at, keyword in outermost(tokens) if keyword == separator), len(tokens)]
    items = (tokens[start + 1 : end] for start, end in pairwise(cuts))
    return [item for item in items if item]


def group_at(tokens: Sequence[Token], index: int) -> tuple[Sequence[Token], int]:
    """Return the tokens in the parentheses that open at `index`, and the position after them."""
    if index >= len(tokens) or tokens[index].keyword != "(":
        return [], index
    end = find_outermost(tokens, (")",), index)
    return tokens[index + 1 : end], end + 1


def name_at(tokens: Sequence[Token], index: int, dialect: str | None) -> tuple[TableName, int]:
    """Return the dotted name that starts at `index`, and the position after it.

    The name is empty if there is none, or if a part of it is a template or a variable.
    """
    parts, end = spelt_name_at(tokens, index, dialect)
    # `database..table` leaves out the schema.
    is_whole = all(parts[::2] if len(parts) == 3 else parts)
    return (parts if is_whole and not any(map(has_placeholder, parts)) else ()), end


def spelt_name_at(
    tokens: Sequence[Token], index: int, dialect: str | None
) -> tuple[TableName, int]:
    """Like `name_at`, but a part of the name may be empty or hold a placeholder."""
    if index >= len(tokens) or not tokens[index].is_name or tokens[index].keyword in _NOT_A_NAME:
        return (), index
    parts, end = [_part(tokens[index], dialect)], index + 1
    while end < len(tokens):
        token, before = tokens[end], tokens[end - 1]
        touches = before.end == token.start
        if token.keyword == ".":
            parts.append("")
        elif before.keyword == "." and token.is_name:
            parts[-1] = _part(token, dialect)
        elif touches and dialect == "bigquery" and "-" in (token.text, before.text):
            parts[-1] += token.text
        elif touches and token.keyword not in ("(", ")", ",", ";"):
            if before.kind is Kind.QUOTED_NAME and token.kind is Kind.WORD:
                break
            return (), end
        else:
            break
        end += 1
    return tuple(".".join(parts).split(".") if dialect == "bigquery" else parts), end


def name_in(text: str, dialect: str | None) -> TableName:
    """Return the name that a text consists of, or nothing if it is not one plain name."""
    tokens = opening_tokens(text, dialect)
    name, end = name_at(tokens, 0, dialect)
    return name if end == len(tokens) else ()


def string_value(token: Token, dialect: str | None) -> str:
    """Return the text that a string literal stands for."""
    text = token.text
    if not (opening := _QUOTES.match(text)):
        fence = text.find("$", 1) + 1
        return text[fence:-fence]
    prefix, quote = opening[1].lower(), opening[2]
    if quote[0] in "qQ":
        return text[opening.end() : -2]
    if dialect != "bigquery":
        quote = quote[0]
    body = text[len(prefix) + len(quote) : -len(quote)]
    if prefix == "e" or (dialect in BACKSLASH_ESCAPES and "r" not in prefix):
        escaped = rf"(?s)\\(.)|{quote[0] * 2 if len(quote) == 1 else '(?!)'}"
        return re.sub(escaped, lambda found: _ESCAPES.get(found[1], found[1] or quote), body)
    return body.replace(quote * 2, quote)


def _part(token: Token, dialect: str | None) -> str:
    return name_part(token.name, token.kind is Kind.QUOTED_NAME, dialect)
