"""The tokens of a script, for a parser that reads them in order."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterator, Sequence

from lakegraph.sql.lineage.lexer import T_SQL, Kind, Token, code_of

# The keyword of a token that ends a batch, such as a `GO` line, and so every open block.
BATCH_END = "\u241e"
SCRIPT_END = "\u2404"
ENDS = (BATCH_END, SCRIPT_END)

_GO_LINE = re.compile(r"[ \t]*GO(?:[ \t]+\d+)?[ \t;]*(?:--.*)?$", re.IGNORECASE | re.MULTILINE)
_SLASH_LINE = re.compile(r"[ \t]*/[ \t;]*(?:--.*)?$", re.MULTILINE)
_VARIABLE = re.compile(r"@@?[\w$#@]+")


class TokenStream:
    """A script's tokens, without comments.

    `@name` is one token. Neither it nor a word that follows a dot counts as a keyword.
    """

    def __init__(self, text: str, dialect: str | None, first_line: int = 1) -> None:
        self.text, self.dialect = text, dialect
        self._first_line = first_line
        self._line_ends = [found.start() for found in re.finditer("\n", text)]
        self._tokens = self._read_from(0)
        self._ahead: deque[Token] = deque()
        self.last = Token(Kind.SYMBOL, "", 0)

    def peek(self, distance: int = 0) -> Token:
        while len(self._ahead) <= distance:
            self._ahead.append(next(self._tokens))
        return self._ahead[distance]

    def keyword(self, distance: int = 0) -> str:
        return self.peek(distance).keyword

    def take(self) -> Token:
        self.last = self._ahead.popleft() if self._ahead else next(self._tokens)
        return self.last

    def is_at(self, *keywords: str) -> bool:
        return all(self.keyword(distance) == each for distance, each in enumerate(keywords))

    def accept(self, *keywords: str) -> bool:
        """Take these keywords if they come next, and tell whether they did."""
        if is_next := self.is_at(*keywords):
            for _ in keywords:
                self.take()
        return is_next

    def take_until(self, stops: Collection[str] = ()) -> list[Token]:
        """Take tokens up to a semicolon, or one of `stops` outside parentheses and CASE."""
        taken, depth = [], 0
        while (keyword := self.keyword()) != ";" and keyword not in ENDS:
            if not depth and keyword in stops:
                break
            depth = max(0, depth + (keyword in ("(", "CASE")) - (keyword in (")", "END")))
            taken.append(self.take())
        return taken

    def take_group(self) -> list[Token]:
        """Take a pair of parentheses, if one comes next, and return the tokens inside."""
        if not self.accept("("):
            return []
        inside = self.take_until({")"})
        self.accept(")")
        return inside

    def take_line(self) -> str:
        """Take the rest of the line as text, since its quotes need not be closed."""
        start = self.peek().start
        end = self.text.find("\n", start)
        self.skip_to(end if end >= 0 else len(self.text))
        return self.text[start : self.last.end]

    def skip_to(self, position: int) -> None:
        self._tokens, self.last = self._read_from(position), Token(Kind.SYMBOL, "", position)
        self._ahead.clear()

    def line_of(self, token: Token) -> int:
        return self._first_line + bisect_left(self._line_ends, token.start)

    def text_of(self, tokens: Sequence[Token]) -> str:
        return self.text[tokens[0].start : tokens[-1].end] if tokens else ""

    def _read_from(self, position: int) -> Iterator[Token]:
        before = Token(Kind.SYMBOL, "", position)
        for token in code_of(self.text, self.dialect, position):
            keyword = token.keyword
            if token.start < before.end:
                continue
            if keyword == "@" and (variable := _VARIABLE.match(self.text, token.start)):
                token = Token(Kind.WORD, variable[0], token.start)
            elif before.keyword == "." and token.kind is Kind.WORD and before.end == token.start:
                token = token._replace(keyword="")
            elif keyword in ("GO", "/"):
                token = self._batch_end(token, before) or token
            yield (before := token)
        while True:
            yield Token(Kind.SYMBOL, "", len(self.text), SCRIPT_END)

    def _batch_end(self, token: Token, before: Token) -> Token | None:
        # In other dialects, such a line is a column named `go` or a division.
        if token.keyword == "GO" and (self.dialect is None or self.dialect in T_SQL):
            pattern = _GO_LINE
        elif token.keyword == "/" and self.dialect in (None, "oracle", "exasol"):
            pattern = _SLASH_LINE
        else:
            return None
        line_start = self.text.rfind("\n", before.end, token.start) + 1
        line = pattern.match(self.text, line_start) if line_start or not before.end else None
        return line and Token(
            Kind.SYMBOL, self.text[token.start : line.end()], token.start, BATCH_END
        )
