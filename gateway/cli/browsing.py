"""What `lakegraph search`, `get` and `query` read and print."""

import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from gateway.cli.console import err, printable
from gateway.cli.remote import connected
from lakegraph.client import Client, Column, Dataset, Entity, IncompleteResult, Results, SearchHit
from lakegraph.client.values import kind_text
from lakegraph.model.errors import BadInput

DEADLINE_SECONDS = 120
SUMMARY_CHARACTERS = 100


@contextmanager
def reading(url: str | None) -> Iterator[Client]:
    """Open a client, and at the end print why its answers may be incomplete."""
    with warnings.catch_warnings(record=True) as caught, connected(url, DEADLINE_SECONDS) as client:
        warnings.simplefilter("always", IncompleteResult)
        yield client
    for message in dict.fromkeys(str(w.message) for w in caught if w.category is IncompleteResult):
        err.print(f"May be incomplete. {printable(message)}", style="yellow")


def print_hits(results: Results[SearchHit], limit: int, *, as_json: bool) -> None:
    hits = results.first(limit + 1) if limit else list(results)
    shown = hits[: limit or None]
    if as_json:
        print_json([entity_json(h.entity) | {"matched_columns": h.matched_columns} for h in shown])
    else:
        _print_rows([_hit_row(hit) for hit in shown])
    if len(shown) < len(hits):
        err.print(f"These are the first {limit:,} of {results.count():,}. --limit 0 prints all.")
    elif not hits:
        err.print("Nothing that you can see matches.")


def _hit_row(hit: SearchHit) -> list[str]:
    entity, columns = hit.entity, ", ".join(hit.matched_columns)
    notes = ["deprecated" if entity.deprecation else "", columns and f"columns: {columns}"]
    return [kind_text(entity.kind), entity.label, _phrases(*notes, _summary(entity.description))]


def print_entity(entity: Entity, *, as_json: bool) -> None:
    columns: list[Column] | None = None
    if isinstance(entity, Dataset | Column):
        columns = list(entity.columns()) if isinstance(entity, Dataset) else entity.fields()
    if as_json:
        listed = {} if columns is None else {"columns": list(map(entity_json, columns))}
        print_json(entity_json(entity) | listed)
        return
    print(printable(entity.label))
    _print_rows([["", f"{key}:", value] for key, value in _facts(entity) if value])
    if entity.description:
        print("", *map(printable, entity.description.splitlines()), sep="\n")
    if columns:
        print(f"\nColumns ({len(columns):,}):")
        _print_rows([_column_row(column) for column in columns])


def _facts(entity: Entity) -> Iterator[tuple[str, str | None]]:
    yield "Kind", kind_text(entity.kind)
    yield "URN", entity.urn
    if isinstance(entity, Dataset):
        yield "Type", " ".join(filter(None, [entity.table_format, entity.relation_type])).lower()
    if isinstance(entity, Column):
        yield "Type", entity.data_type
    yield "Owners", ", ".join(dict.fromkeys(map(str, entity.effective_owners)))
    yield "Tags", ", ".join(entity.tags)
    yield "Terms", ", ".join(entity.terms)
    yield "Domain", entity.domain
    yield from ((name, ", ".join(values)) for name, values in entity.properties.items())
    if certified := entity.certification:
        review = "needs review" if certified.needs_review else None
        yield "Certified", _phrases(f"by {certified.actor}", certified.note, review)
    if deprecated := entity.deprecation:
        use = deprecated.replacement and f"use {deprecated.replacement}"
        yield "Deprecated", _phrases(f"by {deprecated.actor}", deprecated.note, use)


def _phrases(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def _column_row(column: Column) -> list[str]:
    tags = [f"[{tag}]" for tag in column.tags]
    details = " ".join([*tags, _summary(column.description)]).strip()
    return ["", column.path, column.data_type or "", details]


def _summary(description: str | None) -> str:
    text = " ".join((description or "").split())
    return text if len(text) <= SUMMARY_CHARACTERS else text[: SUMMARY_CHARACTERS - 1] + "…"


def _print_rows(rows: Sequence[Sequence[str]]) -> None:
    """Print aligned rows. A very long cell pushes only its own row out of line."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [
        max((len(cell) for cell in column if len(cell) <= 60), default=0)
        for column in zip(*cells, strict=True)
    ]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def entity_json(entity: Entity) -> dict[str, Any]:
    return {f.name: getattr(entity, f.name) for f in fields(entity) if not f.name.startswith("_")}


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_as_json))


def _as_json(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else asdict(value)


def read_document(document: str | None, file: Path | None) -> str:
    if file is None:
        return sys.stdin.read() if document == "-" else document or ""
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text.") from None


def read_variables(text: str) -> dict[str, Any]:
    try:
        variables = json.loads(text)
    except ValueError as error:
        raise BadInput(f"--variables is not JSON: {error}.") from None
    if not isinstance(variables, dict):
        raise BadInput('--variables takes an object, such as {"first": 10}.')
    return variables
