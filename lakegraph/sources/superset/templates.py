"""Handles SQL that contains Jinja, without ever rendering it."""

import re

UNKNOWN = "lakegraph_unknown"
_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)
_BLOCK = "\0"
# As in `orders{% if new %}_v2{% endif %}`, where the block decides a part of a name.
_BLOCK_IN_A_NAME = re.compile(rf"(?<=[\w.]){_BLOCK}+(?=[\w.])")


def has_template(sql: str) -> bool:
    return any(opening in sql for opening in ("{{", "{%", "{#"))


def plain_part(sql: str) -> str:
    """Strip the Jinja from SQL, keeping every branch. A templated name contains `UNKNOWN`."""
    marked = _TAG.sub(lambda tag: UNKNOWN if tag[0].startswith("{{") else _BLOCK, sql)
    return _BLOCK_IN_A_NAME.sub(UNKNOWN, marked).replace(_BLOCK, " ")
