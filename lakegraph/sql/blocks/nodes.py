"""The syntax tree of a script. Plain statements and expressions are kept as text.

A variable's name is in lower case. It keeps a leading `@` or `$`, and loses a leading `:`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# A variable, and then perhaps one of its fields.
VariablePath: TypeAlias = tuple[str, ...]
# The parts of a routine's or table's name, as the script spells them.
Name: TypeAlias = tuple[str, ...]


class Argument(NamedTuple):
    """An argument of a call or a cursor. `name` is that of its parameter, if the call gives it."""

    expression: str
    name: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A part of a script. Nodes are compared by identity."""

    # The line of its first word, counted from 1.
    line: int


@dataclass(frozen=True, slots=True, eq=False)
class Statement(Node):
    """A plain statement. Its result goes `into` variables, by a clause that `sql` leaves out."""

    sql: str
    into: Sequence[VariablePath] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation(Node):
    """An expression whose value goes to no variable, such as a condition."""

    expression: str


@dataclass(frozen=True, slots=True, eq=False)
class Assignment(Node):
    target: VariablePath
    expression: str
    # True if it sets one element of a collection, and the others keep their values.
    is_partial: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Declaration(Node):
    """A variable, a parameter or a type."""

    name: str
    # A record's or a table variable's fields, if they are listed here.
    fields: tuple[str, ...] = ()
    # The type, cursor or table that has its fields, as in `orders%ROWTYPE`.
    like: Name = ()
    # The table that its type depends on, as in `orders.id%TYPE`.
    anchor: Name = ()
    is_type: bool = False
    # True for a parameter that gives a value back to the caller.
    is_output: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Cursor(Node):
    name: str
    # A `Statement` or a `DynamicSql`, whose result goes into a variable of the cursor's name.
    query: Node
    parameters: Sequence[Declaration] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Open(Node):
    cursor: str
    arguments: Sequence[Argument] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Fetch(Node):
    """Copies a cursor's row into variables."""

    cursor: str
    into: Sequence[VariablePath]


@dataclass(frozen=True, slots=True, eq=False)
class Call(Node):
    sql: str
    name: Name
    arguments: Sequence[Argument] = ()
    # For T-SQL's `INSERT INTO t EXEC p`: the statement's text before EXEC.
    insert: str = ""
    # True for `SELECT f()`, which may as well call a function of the database's own.
    may_be_built_in: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class DynamicSql(Node):
    """Runs the SQL that an expression yields."""

    sql: str
    expression: str
    into: Sequence[VariablePath] = ()
    # The values of its bind variables.
    arguments: Sequence[Argument] = ()
    insert: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Unread(Node):
    """Text that was not understood. `problem` never quotes it."""

    sql: str
    problem: str


@dataclass(frozen=True, slots=True, eq=False)
class Block(Node):
    """A sequence of nodes, and the scope of their declarations."""

    body: Sequence[Node]
    # True if the script has it in a string.
    is_quoted: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Choice(Node):
    """Branches of which one runs. A choice that may do nothing has an empty branch."""

    branches: Sequence[Sequence[Node]]


@dataclass(frozen=True, slots=True, eq=False)
class Loop(Node):
    body: Sequence[Node]


@dataclass(frozen=True, slots=True, eq=False)
class Routine(Node):
    """A procedure, function, trigger, task or the like: code that is stored, and runs later."""

    # The keyword after CREATE, such as `PROCEDURE`.
    kind: str
    name: Name
    sql: str
    parameters: Sequence[Declaration]
    body: Sequence[Node]
    # The columns of a table function, or the table variable that a T-SQL function returns.
    result: Declaration | None = None
    # The table that fires a trigger.
    table: Name = ()
    # The names that a trigger gives to the changed rows, after REFERENCING.
    row_names: Sequence[str] = ()
    schedule: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Package(Node):
    """An Oracle package's specification or body: its declarations and routines."""

    name: Name
    members: Sequence[Node]


def descendants(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yield these nodes and all that are inside them, in order, except inside a routine."""
    for node in nodes:
        yield node
        match node:
            case Block(body=body) | Loop(body=body):
                yield from descendants(body)
            case Choice():
                for branch in node.branches:
                    yield from descendants(branch)
