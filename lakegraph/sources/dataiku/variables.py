"""Substitutes `${name}` variables, as DSS does in SQL, table names, paths and connections."""

import re
from collections.abc import Mapping
from typing import Any

from lakegraph.model.limits import MIB
from lakegraph.model.text import made_storable

# Replaces a variable with no known value. It parses as a name in any SQL dialect.
UNKNOWN = "dku_unknown_variable"
MAX_NESTING = 5
MAX_ADDED_CHARACTERS = MIB
_VARIABLE = re.compile(r"\$\{(?:hiveconf:)?([^${}\n]{1,200})\}|\$(DKU_\w+)")


def filled(text: str, variables: Mapping[str, Any]) -> str:
    room = MAX_ADDED_CHARACTERS

    def value_of(found: re.Match[str]) -> str:
        nonlocal room
        value = variables.get(found[1] or found[2])
        if not isinstance(value, str | int | float):
            return UNKNOWN
        spelt = str(value).lower() if isinstance(value, bool) else str(value)
        room -= len(spelt)
        return spelt if room >= 0 else UNKNOWN

    for _ in range(MAX_NESTING):
        text = _VARIABLE.sub(value_of, text)
    return made_storable(_VARIABLE.sub(UNKNOWN, text))


def has_unknown(*texts: str | None) -> bool:
    return any(text and UNKNOWN in text.lower() for text in texts)


def filled_params(params: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, str]:
    """Substitute variables in the text and integer parameters, and drop empty or other ones."""
    plain = {key: value for key, value in params.items() if type(value) in (str, int)}
    return {key: text for key, value in plain.items() if (text := filled(str(value), variables))}
