"""Keeps track of the expressions that a value passes through, and writes them out."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from lakegraph.sql.lineage.results import Computation, Mapping
from lakegraph.sql.templates import with_templates

Step = TypeVar("Step")

MAX_STEPS = 20
MAX_EXPRESSION_CHARACTERS = 10_000
# Stands for the steps or the text that these limits leave out.
OMITTED = Computation("…", "")


def joined_steps(
    paths: Iterable[Sequence[Step]], last: Sequence[Step], gap: Step
) -> tuple[Step, ...]:
    """Merge the paths by which one column reaches the steps `last`, into one list of steps."""
    earlier = [step for path in paths for step in path if step not in last]
    steps = tuple(dict.fromkeys([*earlier, *last]))
    return steps if len(steps) <= MAX_STEPS else (gap, *steps[1 - MAX_STEPS :])


def named_last(steps: Sequence[Computation], name: str) -> tuple[Computation, ...]:
    """Give the last computed result the name of its target, in place of any renames after it."""
    end = max((at for at, step in enumerate(steps, 1) if not step.is_copy), default=0)
    return (*steps[: end - 1], steps[end - 1]._replace(name=name)) if end else ()


def expression_of(mappings: Sequence[Mapping]) -> str:
    """Write out how one column is made into one target column. It is empty for a plain copy.

    Several steps or alternatives are written one to a line, as `expression AS name`.
    """
    target = ".".join(mappings[0].to or ())
    paths = sorted({named_last(each.steps, target) for each in mappings})
    if paths == [()]:
        return ""
    copy = Computation(".".join(mappings[0].column), target)
    steps = joined_steps(
        [path[:-1] for path in paths], [(path or [copy])[-1] for path in paths], OMITTED
    )
    # A subquery's own expression is part of the one around it.
    subqueries = [each.expression for each in steps if "SELECT" in each.expression]
    steps = tuple(
        each
        for each in steps
        if each.name or not any(each.expression in it for it in subqueries if it != each.expression)
    )
    lines = [f"{text} AS {name}" if name and steps[1:] else text for text, name, _ in steps]
    text = with_templates("\n".join(lines))
    return text if len(text) <= MAX_EXPRESSION_CHARACTERS else OMITTED.expression
