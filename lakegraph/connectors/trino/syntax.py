"""Trino's spelling of a value that can be read."""

from collections.abc import Mapping

from lakegraph.connectors.trino.json_values import as_json, hex_of
from lakegraph.sql.syntax import Projection, Syntax
from lakegraph.sql.type_families import Family, base_name, family_of


class TrinoSyntax(Syntax):
    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Rows, arrays and maps become JSON, and binary values hex."""
        if base_name(data_type) == "varbinary":
            return hex_of(expression, characters)
        if base_name(data_type) == "json" or family_of(data_type) in (
            Family.ROW,
            Family.COLLECTION,
        ):
            value = as_json(expression, data_type, characters)
            return f"substr(json_format({value}), 1, {characters})"
        return super().shown(expression, data_type, characters)

    def before_limit(self, texts: Mapping[int, str]) -> Projection:
        """Trino moves a LIMIT below a projection, and whole values then overflow its pages.

        It cannot move one below an UNNEST.
        """
        if not texts:
            return Projection(texts)
        arrays = ",\n  ".join(f"ARRAY[{text}]" for text in texts.values())
        names = ", ".join(f"c{at}" for at in texts)
        join = f"CROSS JOIN UNNEST({arrays}) AS cut ({names})"
        return Projection({at: f"cut.c{at}" for at in texts}, join)
