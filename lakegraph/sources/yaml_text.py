"""Loads YAML that anyone may have written, within bounds on its depth and its aliases."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import yaml

from lakegraph.sources.problems import Malformed

MAX_DEPTH = 100
# How much aliases may repeat, as a multiple of the text's length: a fixed amount adds up in a zip.
MAX_GROWTH = 10
# Converting a number such as 1:2:3, in base 60, takes quadratic time.
_ENDLESS_NUMBER = re.compile(r"[\d:._+-]{1000}")
SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class _ExpandedSize:
    """The size and depth of a value with its aliases expanded."""

    anchor: str | None = None
    size: int = 1
    depth: int = 0


def load_yaml(text: str) -> object:
    """Load YAML as plain data, unless it would be huge. No error quotes it: it has passwords."""
    with _checked(text):
        return yaml.load(text, SafeLoader)


def load_yaml_documents(text: str, loader: Any) -> list[Any]:
    """Load each document of a text as `load_yaml` would, with a subclass of `SafeLoader`."""
    with _checked(text, has_secrets=False):
        return list(yaml.load_all(text, loader))


@contextmanager
def _checked(text: str, *, has_secrets: bool = True) -> Iterator[None]:
    try:
        _check_bounds(yaml.parse(text, SafeLoader), MAX_GROWTH * len(text))
        yield
    except Malformed:
        raise
    except Exception as error:
        # On a scalar that does not fit its tag, such as a 13th month, PyYAML can raise any error.
        mark = getattr(error, "problem_mark", None)
        problem = None if has_secrets else getattr(error, "problem", None)
        cause = f"It is not valid YAML: {problem[:200]}." if problem else "It is not valid YAML."
        raise Malformed(mark.line + 1 if mark else 0, cause) from None


def _check_bounds(events: Iterable[Any], most_repeated: int) -> None:
    anchored: dict[str | None, _ExpandedSize] = {}
    enclosing, repeated = [_ExpandedSize()], 0
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append(_ExpandedSize(event.anchor))
            value = _ExpandedSize(size=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            value = enclosing.pop()
        elif isinstance(event, yaml.ScalarEvent):
            if not event.style and _ENDLESS_NUMBER.match(event.value):
                raise Malformed(line, "A number is too long.")
            value = _ExpandedSize(event.anchor, 1 + len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise Malformed(line, "An alias is undefined, or inside itself.")
            value = anchored[event.anchor]
            repeated += value.size
        else:
            continue
        if repeated > most_repeated:
            raise Malformed(line, "Its aliases repeat too much.")
        if len(enclosing) + value.depth > MAX_DEPTH:
            raise Malformed(line, f"It is nested more than {MAX_DEPTH} deep.")
        if value.anchor:
            anchored[value.anchor] = value
        enclosing[-1].size += value.size
        enclosing[-1].depth = max(enclosing[-1].depth, value.depth + 1)
