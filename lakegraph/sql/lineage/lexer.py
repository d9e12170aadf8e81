"""A SQL tokenizer that splits text into words, literals and comments, and survives bad input.

sqlglot's tokenizer gives up at an unclosed quote, and takes the rest of a command as one string.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

_HIVE = {"hive", "spark", "spark2", "databricks"}
MYSQL = frozenset({"mysql", "doris", "starrocks"})
_POSTGRES = {"postgres", "redshift", "materialize", "risingwave", "duckdb"}
T_SQL = frozenset({"tsql", "fabric"})

BACKSLASH_ESCAPES = _HIVE | MYSQL | {"bigquery", "snowflake", "redshift", "clickhouse"}
_DOUBLE_QUOTED_STRINGS = _HIVE | MYSQL | {"bigquery"}
# Accents, and the vowels of Indic scripts and Thai, are parts of a word that `\w` leaves out.
_COMBINING_MARKS = r"\u0300-\u036f\u0900-\u0e7f\u3099\u309a"
_HASH_COMMENTS = MYSQL | {"bigquery", "clickhouse"}
_WITHOUT_DOLLAR_QUOTES = MYSQL | T_SQL | {"oracle", "teradata"}
_NESTED_COMMENTS = _POSTGRES | T_SQL | (_HIVE - {"hive"}) | {"clickhouse", None}

_COMMENT_MARK = re.compile(r"/\*|\*/")
_STATEMENT_END = re.compile(r";[ \t]*(?:--[^\r\n]*)?[\r\n]|[\r\n][ \t]*(?:GO|/)[ \t]*[\r\n]", re.I)
_AFTER_A_QUOTE = re.compile(r"[\s,;)\]|+:.=]|\Z")
_CLOSING_BRACKETS = {"[": "]", "(": ")", "{": "}", "<": ">"}


class Kind(Enum):
    WORD = auto()
    QUOTED_NAME = auto()
    STRING = auto()
    NUMBER = auto()
    SYMBOL = auto()
    COMMENT = auto()
    # The text from an unclosed quote or comment to where its statement seems to end.
    DAMAGE = auto()


_PLAIN_KINDS: dict[str | None, Kind] = {kind.name: kind for kind in Kind}


class Token(NamedTuple):
    """One token, with its offset in the text."""

    kind: Kind
    text: str
    start: int
    # The upper-cased word, or the symbol. It is empty for any other kind of token.
    keyword: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.kind in (Kind.WORD, Kind.QUOTED_NAME)

    @property
    def name(self) -> str:
        if self.kind is not Kind.QUOTED_NAME:
            return self.text
        return self.text[1:-1].replace(self.text[-1] * 2, self.text[-1])


def tokens_of(text: str, dialect: str | None, position: int = 0) -> Iterator[Token]:
    pattern = _token_pattern(dialect)
    comments_nest = dialect in _NESTED_COMMENTS
    while match := pattern.search(text, position):
        start, opener = match.start(), match[0]
        if plain := _PLAIN_KINDS.get(match.lastgroup):
            is_keyword = match.lastgroup in ("WORD", "SYMBOL")
            yield Token(plain, opener, start, opener.upper() if is_keyword else "")
            position = match.end()
            continue
        if match.lastgroup == "block":
            kind, end = Kind.COMMENT, _end_of_comment(text, start, comments_nest)
            # Counting to the end of the text again for each later comment would be quadratic.
            comments_nest = comments_nest and end is not None
        elif match.lastgroup == "fenced":
            kind, end = Kind.STRING, _end_of_fence(text, match.end(), opener)
        else:
            is_string = opener[-1] == "'" or ('"' in opener and dialect in _DOUBLE_QUOTED_STRINGS)
            kind = Kind.STRING if is_string else Kind.QUOTED_NAME
            end = _end_of_quote(text, match.end(), opener, is_string, dialect)
        if end is None:
            kind, end = Kind.DAMAGE, _end_of_damage(text, match.end())
        yield Token(kind, text[start:end], start)
        position = end


def code_of(text: str, dialect: str | None, position: int = 0) -> Iterator[Token]:
    """Yield the tokens of the text, without comments."""
    return (token for token in tokens_of(text, dialect, position) if token.kind is not Kind.COMMENT)


@cache
def _token_pattern(dialect: str | None) -> re.Pattern[str]:
    comment = "--" + "|#" * (dialect in _HASH_COMMENTS) + "|//" * (dialect == "snowflake")
    fence = "(?!)" if dialect in _WITHOUT_DOLLAR_QUOTES else r"\$(?:[^\W\d]\w*)?\$"
    fence += r"|n?q'[^\s']" * (dialect in ("oracle", None))
    quote = r"(?:[rb]{1,2}|[enx]|u&|_utf8\w{0,3})?'|[\"`]"
    if dialect in _DOUBLE_QUOTED_STRINGS:
        quote += r'|[rb]{1,2}"'
    if dialect == "bigquery":
        quote = r"[rb]{0,2}(?:'''|\"\"\")|" + quote
    if dialect in T_SQL or dialect == "sqlite":
        quote += r"|\["
    hash_sign = "" if dialect in _HASH_COMMENTS else "#"
    word = rf"(?:[^\W\d]|{hash_sign or '(?!)'})[\w${hash_sign}{_COMBINING_MARKS}]*"
    return re.compile(
        rf"(?P<COMMENT>(?:{comment})[^\r\n]*)|(?P<block>/\*)|(?P<fenced>{fence})"
        rf"|(?P<quote>{quote})|(?P<WORD>{word})"
        r"|(?P<NUMBER>(?:\d[\d_]*(?:\.\d*)?|(?<![\w\"`\])])\.\d+)(?:e[+-]\d)?\w*)"
        r"|(?P<SYMBOL>[^\s\ufeff])",
        re.IGNORECASE,
    )


def _end_of_comment(text: str, start: int, nests: bool) -> int | None:
    if not nests:
        return _end_of_fence(text, start + 2, "*/")
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return None


def _end_of_fence(text: str, start: int, opener: str) -> int | None:
    is_oracle_quote = opener[-2] == "'"
    closer = _CLOSING_BRACKETS.get(opener[-1], opener[-1]) + "'" if is_oracle_quote else opener
    found = text.find(closer, start)
    return found + len(closer) if found >= 0 else None


def _end_of_quote(
    text: str, start: int, opener: str, is_string: bool, dialect: str | None
) -> int | None:
    prefix = opener.rstrip("'\"`[").lower()
    closer = opener[len(prefix) :].replace("[", "]")
    is_raw = prefix == "r" and dialect in _HIVE
    escapes = prefix == "e" or (
        dialect in BACKSLASH_ESCAPES and not is_raw and (is_string or dialect == "clickhouse")
    )
    body = _body_pattern(closer, escapes).match(text, start)
    if not body:
        return None
    # After a missing quote, the next literal's opening quote looks like this one's end.
    if not _AFTER_A_QUOTE.match(text, body.end()) and _STATEMENT_END.search(body[0]):
        return None
    return body.end()


@cache
def _body_pattern(closer: str, escapes: bool) -> re.Pattern[str]:
    mark = re.escape(closer[0])
    plain = rf"[^{mark}\\]++|\\." if escapes else rf"[^{mark}]++"
    if closer == "]":
        plain = r"[^\]\r\n]++"
    inner_mark = mark * 2 if len(closer) == 1 else rf"{mark}(?!{mark}{mark})"
    return re.compile(rf"(?:{plain}|{inner_mark})*+{re.escape(closer)}", re.DOTALL)


def _end_of_damage(text: str, start: int) -> int:
    if statement_end := _STATEMENT_END.search(text, start):
        return statement_end.start()
    semicolon = text.find(";", start)
    return semicolon if semicolon >= 0 else len(text)
