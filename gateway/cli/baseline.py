"""`lakegraph schema --baseline`: holds the schema to all that it has offered so far."""

from pathlib import Path

from graphql import GraphQLError

from gateway.cli.console import err
from gateway.schema_changes import breaks, without_descriptions
from lakegraph.model.errors import BadInput


def holds(sdl: str, baseline: Path, *, advance: bool) -> bool:
    """The baseline must be level too, or what was added since could be broken unnoticed."""
    try:
        earlier = baseline.read_text(encoding="utf-8")
        found = breaks(earlier, sdl)
    except (OSError, UnicodeError, GraphQLError, TypeError) as error:
        raise BadInput(f"{baseline} cannot be read as a schema: {error}") from None
    if found:
        err.print(f"These changes would break clients of {baseline}:", style="red")
        err.print("\n".join(f"  {each}" for each in found))
        err.print("To break them on purpose, edit that file, and give the upgrade step.")
        return False
    current = without_descriptions(sdl)
    if advance:
        baseline.write_text(current, encoding="utf-8")
    elif earlier != current:
        err.print(f"The schema has grown past {baseline}. Run: make schema", style="red")
        return False
    return True
