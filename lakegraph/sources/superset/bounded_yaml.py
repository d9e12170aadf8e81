"""Loads YAML as plain data, and refuses it if aliases or nesting would make it huge."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from lakegraph.model.errors import BadInput

MAX_DEPTH = 100
# How much aliases may repeat, as a multiple of the text's length. A fixed amount would add up over
# a zip.
MAX_GROWTH = 10
# Converting a number such as 1:2:3, in base 60, takes quadratic time.
_ENDLESS_NUMBER = re.compile(r"[\d:._+-]{1000}")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class BadYaml(BadInput):
    """The YAML was refused. The message quotes none of the text, which may hold a password."""

    def __init__(self, message: str, mark: Any = None) -> None:
        super().__init__(message)
        self.line = mark.line + 1 if mark else None


@dataclass
class _ExpandedSize:
    """The size and depth of a value with its aliases expanded."""

    anchor: str | None = None
    size: int = 1
    depth: int = 0


def load(text: str) -> object:
    try:
        _check_bounds(yaml.parse(text, _LOADER), MAX_GROWTH * len(text))
        return yaml.load(text, _LOADER)
    except BadYaml:
        raise
    except Exception as error:
        # On a scalar that does not fit its tag, such as a 13th month, PyYAML can raise any error.
        raise BadYaml("It is not valid YAML.", getattr(error, "problem_mark", None)) from None


def _check_bounds(events: Iterable[Any], most_repeated: int) -> None:
    anchored: dict[str | None, _ExpandedSize] = {}
    enclosing, repeated = [_ExpandedSize()], 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append(_ExpandedSize(event.anchor))
            value = _ExpandedSize(size=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            value = enclosing.pop()
        elif isinstance(event, yaml.ScalarEvent):
            if not event.style and _ENDLESS_NUMBER.match(event.value):
                raise BadYaml("A number is too long.", event.start_mark)
            value = _ExpandedSize(event.anchor, 1 + len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise BadYaml("An alias is undefined, or inside itself.", event.start_mark)
            value = anchored[event.anchor]
            repeated += value.size
        else:
            continue
        if repeated > most_repeated:
            raise BadYaml("Its aliases repeat too much.", event.start_mark)
        if len(enclosing) + value.depth > MAX_DEPTH:
            raise BadYaml(f"It is nested more than {MAX_DEPTH} deep.", event.start_mark)
        if value.anchor:
            anchored[value.anchor] = value
        enclosing[-1].size += value.size
        enclosing[-1].depth = max(enclosing[-1].depth, value.depth + 1)
