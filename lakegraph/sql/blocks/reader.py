"""Reads a script's control flow: its blocks, branches, loops and handlers.

One grammar covers T-SQL, PL/SQL, PL/pgSQL, Snowflake Scripting, BigQuery and MySQL. It accepts
more than any of them, and never fails: what it cannot read becomes an `Unread` node.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from lakegraph.sql.blocks import tsql
from lakegraph.sql.blocks.clients import skip_copied_rows, take_client_command, with_batch_ends
from lakegraph.sql.blocks.declarations import declaration_of, declarations_of
from lakegraph.sql.blocks.nodes import (
    Assignment,
    Block,
    Call,
    Choice,
    Cursor,
    DynamicSql,
    Fetch,
    Loop,
    Node,
    Open,
    Statement,
    Unread,
    descendants,
)
from lakegraph.sql.blocks.routines import is_at_routine, read_routine
from lakegraph.sql.blocks.statements import (
    QUERY_WORDS,
    SQL_WORDS,
    arguments_of,
    evaluations_in,
    query_of,
    statement_of,
    variable_name,
)
from lakegraph.sql.blocks.stream import BATCH_END, ENDS, SCRIPT_END, TokenStream
from lakegraph.sql.lineage.housekeeping import NOT_ABOUT_DATA
from lakegraph.sql.lineage.lexer import T_SQL, Kind, Token, code_of
from lakegraph.sql.lineage.tokens import find_outermost, group_at, string_value, words
from lakegraph.sql.templates import has_placeholder, render

MAX_NESTING = 50

_TRANSACTION = words("; TRAN TRANSACTION WORK DISTRIBUTED ISOLATION READ NAME DEFERRED IMMEDIATE")
_BRANCH_ENDS = words("END ELSE ELSIF ELSEIF WHEN")
_LOOP_STARTS = ("LOOP", "DO")
_ROW_CHANGES = words("INSERT UPDATE DELETE MERGE EXECUTE")
_CONDITIONS = words("FOUND SQLEXCEPTION SQLWARNING NOT SQLSTATE VALUE ,")
_OPENING_WORDS = (
    SQL_WORDS
    | NOT_ABOUT_DATA
    | words(
        "( FROM LOAD UNLOAD EXPORT BULK CACHE UPSERT DATABASE CALL APPLY IMPORT "
        "EXCHANGE SEL LOCKING INS UPD DEL EXEC EXECUTE SP_RENAME"
    )
)
_TOO_DEEP = f"Blocks are nested more than {MAX_NESTING} deep."
_UNENDED = "A block has no END, so where it stops is a guess."
_DOUBTFUL = "A Jinja branch is left out, since its condition has no value."


class _TooDeep(Exception):
    pass


def read_script(text: str, dialect: str | None, variables: Mapping[str, str] = {}) -> list[Node]:
    """Fill a script's templates and read it. Raises `BadInput` if it is too long."""
    rendered = render(text, dialect, variables)
    nodes = BlockReader(TokenStream(with_batch_ends(rendered.text, dialect), dialect)).script()
    return [*nodes, *(Unread(line, sql, _DOUBTFUL) for line, sql in rendered.doubtful)]


def looks_like_sql(nodes: Sequence[Node], dialect: str | None) -> bool:
    """Tell a script from some other text, in which no statement starts as SQL does."""
    texts = [each.sql for each in nodes if isinstance(each, Statement)]
    openings = (next(code_of(text, dialect), None) for text in texts)
    return (
        len(texts) < len(nodes)
        or not nodes
        or any(
            each and (each.keyword in _OPENING_WORDS or has_placeholder(each.text))
            for each in openings
        )
    )


def plain_statements(text: str, dialect: str | None) -> list[str]:
    """Split a text into its statements, as they are written."""
    nodes = BlockReader(TokenStream(text, dialect)).script()
    return [
        each.sql for each in descendants(nodes) if isinstance(each, Statement | Call | DynamicSql)
    ]


def single_statement(text: str, dialect: str | None) -> str | None:
    """Return the statement that a text consists of, if that is one plain statement."""
    match BlockReader(TokenStream(text, dialect)).script():
        case [Statement(sql=sql, into=into)] if not into:
            return sql
    return None


class BlockReader:
    """A recursive-descent parser. Each method takes one construct from the stream."""

    def __init__(self, stream: TokenStream, depth: int = 0) -> None:
        self.stream = stream
        self._depth = depth
        self._is_tsql = stream.dialect in T_SQL

    def script(self) -> list[Node]:
        stream = self.stream
        nodes: list[Node] = []
        while stream.keyword() != SCRIPT_END:
            first = stream.peek()
            try:
                nodes += [] if stream.accept(BATCH_END) else self.statement()
            except _TooDeep:
                while stream.keyword() not in ENDS:
                    stream.take()
                sql = stream.text_of([first, stream.last])
                nodes.append(Unread(stream.line_of(first), sql, _TOO_DEEP))
        return nodes

    def quoted_script(self, body: Token) -> list[Node]:
        """Read the code in a string, such as a routine's body."""
        text = string_value(body, self.stream.dialect)
        stream = TokenStream(text, self.stream.dialect, self.stream.line_of(body))
        with self.nested():
            return BlockReader(stream, self._depth).script()

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise _TooDeep
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def statements(self, stops: Collection[str] = ()) -> list[Node]:
        """Read statements up to one of `stops`, or the end of the batch."""
        nodes: list[Node] = []
        with self.nested():
            while (keyword := self.stream.keyword()) not in stops and keyword not in ENDS:
                # A T-SQL routine runs to the end of its batch, but people leave out the GO.
                if self._is_tsql and is_at_routine(self.stream):
                    break
                nodes += self.statement()
        return nodes

    def statement(self) -> list[Node]:
        stream = self.stream
        is_outermost = not self._depth or self._is_tsql
        if is_outermost and (command := take_client_command(stream)) is not None:
            return command
        if stream.keyword() in ENDS or stream.accept(";") or self._accept_label():
            return []
        if is_at_routine(stream):
            return read_routine(self)
        match stream.keyword():
            case "BEGIN" if not self._is_at_transaction():
                return self.block([])
            case "DECLARE" | "LET":
                return self._declare()
            case "IF":
                return self._tsql_if() if self._is_tsql else self._branches("IF")
            case "CASE" if not self._is_tsql:
                return self._branches("CASE")
            case "WHILE" if self._is_tsql:
                line = stream.line_of(stream.take())
                condition = evaluations_in(tsql.take_rest(stream), stream)
                return [*condition, Loop(line, self.inner_statement())]
            case "LOOP" | "WHILE" | "REPEAT" | "FOR" | "FOREACH" if not self._is_tsql:
                return self._loop()
            case "FORALL":
                line = stream.line_of(stream.take())
                index = declaration_of(stream.peek(), (), stream)
                stream.take_until(_ROW_CHANGES)
                return [Block(line, [index, *self.inner_statement()])]
            case "DO" if stream.dialect not in T_SQL:
                return self._anonymous_code()
        return self._simple_statement()

    def block(self, declarations: list[Node]) -> list[Node]:
        """Read from BEGIN to END."""
        stream = self.stream
        first = stream.peek()
        if not stream.accept("BEGIN"):
            return [*declarations, Unread(stream.line_of(first), "", _UNENDED)]
        kind = stream.take().keyword if stream.keyword() in ("TRY", "CATCH") else ""
        _ = stream.accept("NOT", "ATOMIC") or stream.accept("ATOMIC")
        if stream.keyword() == "WITH" and stream.keyword(1) == "(" and stream.accept("WITH"):
            stream.take_group()
        line, body = stream.line_of(first), self.statements(("END", "EXCEPTION"))
        if stream.accept("EXCEPTION"):
            handlers: list[Sequence[Node]] = [[]]
            while stream.accept("WHEN"):
                stream.take_until(("THEN",))
                stream.accept("THEN")
                handlers.append(self.statements(("WHEN", "END")))
            body.append(Choice(line, handlers))
        body += self.end(first, kind)
        if self._is_tsql:
            # A T-SQL variable lasts until the end of its batch.
            return [Choice(line, [body, []])] if kind == "CATCH" else body
        return [Block(line, [*declarations, *body])]

    def declaration_section(self) -> list[Node]:
        """Read the declarations before a BEGIN, or those of a package."""
        stream = self.stream
        nodes: list[Node] = []
        with self.nested():
            while stream.keyword() not in ("BEGIN", "END", *ENDS):
                if not (stream.accept(";") or stream.accept("DECLARE") or self._accept_label()):
                    nodes += self.declaration()
        return nodes

    def declaration(self) -> list[Node]:
        if is_at_routine(self.stream):
            return read_routine(self)
        return list(declarations_of(self.stream.take_until(), self.stream))

    def end(self, first: Token, kind: str) -> list[Node]:
        """Take an END and what belongs to it. Returns a warning if there is none."""
        stream = self.stream
        if not stream.accept("END"):
            return [Unread(stream.line_of(first), "", _UNENDED)]
        if kind:
            stream.accept(kind)
        if not self._is_tsql and stream.peek().is_name and stream.keyword(1) in (";", *ENDS):
            stream.take()
        return []

    def inner_statement(self) -> list[Node]:
        with self.nested():
            while self.stream.accept(";") or self._accept_label():
                pass
            nodes = self.statement()
            if self.stream.is_at("BEGIN", "CATCH"):
                nodes += self.statement()
        return nodes

    def _accept_label(self) -> bool:
        stream = self.stream
        if stream.is_at("<", "<") and stream.keyword(3) == stream.keyword(4) == ">":
            length = 5
        elif tsql.is_at_label(stream) and stream.keyword(2) != "=":
            length = 2
        else:
            return False
        for _ in range(length):
            stream.take()
        return True

    def _is_at_transaction(self) -> bool:
        following = self.stream.keyword(1)
        if self._is_tsql:
            return following in ("TRAN", "TRANSACTION", "DISTRIBUTED", "DIALOG", "CONVERSATION")
        is_assigned = self.stream.keyword(2) in (":", "=", ".")
        return (following in _TRANSACTION or following in ENDS) and not is_assigned

    def _simple_statement(self) -> list[Node]:
        stream = self.stream
        tokens = tsql.take_statement(stream) if self._is_tsql else stream.take_until()
        if tokens[0].keyword == "COPY" and any(each.keyword == "STDIN" for each in tokens):
            skip_copied_rows(stream)
        return statement_of(tokens, stream, is_in_block=self._depth > 0)

    def _anonymous_code(self) -> list[Node]:
        tokens = self.stream.take_until()
        body = next((each for each in tokens if each.kind is Kind.STRING), None)
        if body and self.stream.dialect in ("postgres", None):
            return [Block(self.stream.line_of(tokens[0]), self.quoted_script(body), is_quoted=True)]
        return evaluations_in(tokens, self.stream)

    def _declare(self) -> list[Node]:
        stream, dialect = self.stream, self.stream.dialect
        has_section = dialect in ("oracle", "snowflake") or (
            dialect in ("postgres", "redshift", None) and self._depth > 0
        )
        if has_section and stream.keyword() == "DECLARE":
            return self.block(self.declaration_section())
        first = stream.take()
        if stream.keyword(1) == "HANDLER":
            stream.take_until(("FOR",))
            stream.accept("FOR")
            while stream.keyword() in _CONDITIONS or not self._is_at_handlers_statement():
                stream.take()
            return [Choice(stream.line_of(first), [self.inner_statement(), []])]
        tokens = tsql.take_rest(stream, "DECLARE") if self._is_tsql else stream.take_until()
        return list(declarations_of(tokens, stream))

    def _is_at_handlers_statement(self) -> bool:
        """Tell whether the conditions of `DECLARE … HANDLER FOR` are over."""
        stream = self.stream
        is_awaited = stream.last.keyword in ("FOR", ",", "SQLSTATE", "VALUE")
        return not is_awaited or stream.keyword() in (";", *ENDS)

    def _tsql_if(self) -> list[Node]:
        stream = self.stream
        line = stream.line_of(stream.peek())
        conditions: list[Node] = []
        branches: list[Sequence[Node]] = []
        while stream.accept("IF"):
            conditions += evaluations_in(tsql.take_rest(stream), stream)
            branches.append(self.inner_statement())
            while stream.accept(";"):
                pass
            if not stream.accept("ELSE"):
                return [*conditions, Choice(line, [*branches, []])]
        return [*conditions, Choice(line, [*branches, self.inner_statement()])]

    def _branches(self, kind: str) -> list[Node]:
        """Read an IF or a CASE statement."""
        stream = self.stream
        first = stream.take()
        conditions = evaluations_in(stream.take_until(("WHEN",)), stream) if kind == "CASE" else []
        branches: list[Sequence[Node]] = []
        is_first = kind == "IF"
        while is_first or any(map(stream.accept, ("WHEN", "ELSIF", "ELSEIF"))):
            condition, is_first = stream.take_until(("THEN",)), False
            if not stream.accept("THEN"):
                sql = stream.text_of(condition)
                return [Unread(stream.line_of(first), sql, "A condition has no THEN.")]
            conditions += evaluations_in(condition, stream)
            branches.append(self.statements(_BRANCH_ENDS))
        branches.append(self.statements(("END",)) if stream.accept("ELSE") else [])
        return [*conditions, Choice(stream.line_of(first), branches), *self.end(first, kind)]

    def _loop(self) -> list[Node]:
        stream = self.stream
        first = stream.take()
        kind, line = first.keyword, stream.line_of(first)
        head: list[Token] = []
        if kind not in ("LOOP", "REPEAT"):
            head = stream.take_until(_LOOP_STARTS)
            if not any(map(stream.accept, _LOOP_STARTS)):
                return [Unread(line, stream.text_of(head), "A loop has no LOOP or DO.")]
            kind = "LOOP" if stream.last.keyword == "LOOP" else kind
        is_over_rows = first.keyword in ("FOR", "FOREACH") and len(head) > 2
        before = self._rows(head) if is_over_rows else evaluations_in(head, stream)
        body = self.statements(("END", "UNTIL"))
        if stream.accept("UNTIL"):
            body += evaluations_in(stream.take_until(("END",)), stream)
        return [Block(line, [*before, Loop(line, body), *self.end(first, kind)])]

    def _rows(self, head: Sequence[Token]) -> list[Node]:
        """Read what a FOR loop runs over, and give its rows to the loop's variables."""
        stream, line = self.stream, self.stream.line_of(head[0])
        at = find_outermost(head, ("IN", "AS"))
        variables = [each for each in head[:at] if each.is_name and each.keyword != "SLICE"]
        source = head[at + 1 :]
        if source[3:] and source[1].keyword == "CURSOR":
            source = source[3:]
        if not source or not variables:
            return []
        into = [(variable_name(each),) for each in variables]
        # PL/pgSQL's loop uses the variable that was declared for it, with that one's fields.
        is_declared_here = stream.dialect not in ("postgres", "redshift")
        declared: list[Node] = [declaration_of(variables[0], (), stream)] * is_declared_here
        opening = next((each.keyword for each in source if each.keyword != "("), "")
        after_group = group_at(source, 0 if source[0].keyword == "(" else 1)[1]
        if source[0].keyword == "ARRAY":
            return [Assignment(line, into[0], stream.text_of(source[1:]))]
        if source[0].keyword in (*QUERY_WORDS, *_ROW_CHANGES) or (
            opening in QUERY_WORDS and after_group >= len(source)
        ):
            name = f"loop at {head[0].start}"
            inside, end = group_at(source, 0)
            query = query_of(inside if end == len(source) else source, (name,), stream)
            return [Cursor(line, name, query), *declared, Fetch(line, name, into)]
        if source[0].is_name and after_group == len(source):
            name, given = variable_name(source[0]), arguments_of(group_at(source, 1)[0], stream)
            return [Open(line, name, given), *declared, Fetch(line, name, into)]
        return [*evaluations_in(source, stream), declaration_of(variables[0], (), stream)]
