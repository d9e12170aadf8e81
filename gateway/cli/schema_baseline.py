"""`lakegraph schema --baseline`, which finds the schema changes that would break a client."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphql import (
    DirectiveNode,
    GraphQLError,
    GraphQLSchema,
    OperationType,
    Visitor,
    build_schema,
    find_breaking_changes,
    is_non_null_type,
    parse,
    print_ast,
    visit,
)
from graphql.utilities.sort_value_node import sort_value_node

from gateway.cli.console import err
from lakegraph.model.errors import BadInput


def breaks(earlier_sdl: str, sdl: str) -> list[str]:
    earlier, current = build_schema(earlier_sdl), build_schema(sdl)
    found = [change.description for change in find_breaking_changes(earlier, current)]
    for operation in OperationType:
        before, now = (each.get_root_type(operation) for each in (earlier, current))
        if before and str(before) != str(now):
            found.append(f"The {operation.value} root is no longer {before}.")
    parts = dict(_parts(current))
    for name, part in _parts(earlier):
        if name in parts:
            found += _changed_default(name, part, parts[name])
            found += _changed_directives(name, part, parts[name])
    return found


def without_descriptions(sdl: str) -> str:
    return print_ast(visit(parse(sdl, no_location=True), _Undescribing())) + "\n"


class _Undescribing(Visitor):
    def leave(self, node: Any, *_: object) -> Any:
        return replace(node, description=None) if hasattr(node, "description") else node


def _parts(schema: GraphQLSchema) -> Iterator[tuple[str, Any]]:
    """Map the schema coordinate of everything that can have a directive or a default to it."""
    yield "The schema", schema
    for directive in schema.directives:
        for name, argument in directive.args.items():
            yield f"@{directive.name}({name}:)", argument
    for type_ in schema.type_map.values():
        yield type_.name, type_
        members = getattr(type_, "fields", None) or getattr(type_, "values", {})
        for member_name, member in members.items():
            yield f"{type_}.{member_name}", member
            for name, argument in getattr(member, "args", {}).items():
                yield f"{type_}.{member_name}({name}:)", argument


def _changed_default(name: str, earlier: Any, current: Any) -> Iterator[str]:
    before, now = _default(earlier), _default(current)
    # Giving a required argument a default changes nobody's request.
    if before != now and (before or not is_non_null_type(earlier.type)):
        yield f"{name} changed its default from {before or 'none'} to {now or 'none'}."


def _default(part: Any) -> str | None:
    value = getattr(part.ast_node, "default_value", None)
    return print_ast(sort_value_node(value)) if value else None


def _changed_directives(name: str, earlier: Any, current: Any) -> Iterator[str]:
    before, now = _directives(earlier), _directives(current)
    yield from (f"{name} lost {each}." for each in sorted(before - now))
    # `@oneOf` and `@needs` refuse what was accepted before.
    yield from (f"{name} gained {each}." for each in sorted(now - before - {"@deprecated"}))


def _directives(part: Any) -> set[str]:
    return set(map(_spelt, getattr(part.ast_node, "directives", None) or ()))


def _spelt(use: DirectiveNode) -> str:
    # Its reason is a description.
    return "@deprecated" if use.name.value == "deprecated" else print_ast(use)


def check_baseline(sdl: str, baseline: Path, *, advance: bool) -> bool:
    """Check the schema against the baseline, which must include every addition as well."""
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
