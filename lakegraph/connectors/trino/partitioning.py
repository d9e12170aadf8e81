"""The partition columns in what SHOW CREATE TABLE prints."""

import re
from itertools import takewhile

from lakegraph.model.paths import column_path
from lakegraph.sql.lineage.lexer import Kind, code_of

# Iceberg's `day(placed_at)` or `bucket(id, 16)`.
_TRANSFORM = re.compile(r"\w+\((.*?)(?:, ?\d+)?\)", re.DOTALL)
_CODE_POINT = re.compile(r"\\(?:\+(\w{6})|(\w{4})|\\)")


def partition_paths(definition: str) -> list[str]:
    tokens = list(code_of(definition, "trino"))
    keywords = [token.keyword for token in tokens]
    for at, keyword in enumerate(keywords):
        if keyword in ("PARTITIONED_BY", "PARTITIONING") and keywords[at + 1] == "=":
            listed = takewhile(lambda token: token.keyword != "]", tokens[at:])
            texts = [
                _text(definition, each.start, each.text)
                for each in listed
                if each.kind is Kind.STRING
            ]
            if keyword == "PARTITIONED_BY":
                return [column_path([name]) for name in texts]
            # Iceberg's first format keeps a field that was dropped, as `void(day)`.
            in_use = (field for field in texts if not field.startswith("void("))
            return list(dict.fromkeys(map(_source, in_use)))
    return []


def _text(definition: str, start: int, literal: str) -> str:
    quote = literal.index("'")
    text = literal[quote + 1 : -1].replace("''", "'")
    if not definition.endswith("U&", 0, start + quote):
        return text
    return _CODE_POINT.sub(lambda found: chr(int(found[1] or found[2] or "5c", 16)), text)


def _source(field: str) -> str:
    transformed = _TRANSFORM.fullmatch(field)
    return transformed[1] if transformed else field
