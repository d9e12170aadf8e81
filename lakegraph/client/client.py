"""The client's entry point."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from lakegraph.client import files, operations
from lakegraph.client.entities import (
    MAX_NODES,
    Column,
    Dataset,
    Entity,
    SearchHit,
    read_entity,
    read_hit,
)
from lakegraph.client.errors import BadInput, not_found
from lakegraph.client.files import ApplyReport
from lakegraph.client.lineage import Lineage
from lakegraph.client.results import Results
from lakegraph.client.transport import Json, Reply, Transport
from lakegraph.client.values import Names, Owner, listed, owner_filter, ref_of

URL_VARIABLE = "LAKEGRAPH_URL"
TOKEN_VARIABLE = "LAKEGRAPH_TOKEN"


class Client:
    """A connection to a Lakegraph server, as the user of a token or a key."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 120,
        page_size: int = 200,
        http: httpx.Client | None = None,
    ) -> None:
        """`url` and `token` default to LAKEGRAPH_URL and LAKEGRAPH_TOKEN.

        `timeout` bounds the wait for a reply, and for a rate limit to pass. Give `http` for a
        private CA or a proxy. It then has its own timeouts, and is yours to close.
        """
        url = url or os.environ.get(URL_VARIABLE, "").strip()
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not url:
            raise BadInput(f"Give the server's URL, or put it in {URL_VARIABLE}.")
        if not token:
            raise BadInput(f"Give a token, or put one in {TOKEN_VARIABLE}.")
        self._transport = Transport(url, token, timeout, page_size, http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def search(
        self,
        text: str = "",
        *,
        kinds: Names | None = None,
        platforms: Names | None = None,
        tags: Names | None = None,
        owners: str | Owner | Iterable[str | Owner] | None = None,
        terms: Names | None = None,
        domains: Names | None = None,
        within: str | None = None,
        certified: bool | None = None,
        deprecated: bool | None = None,
    ) -> Results[SearchHit]:
        """Find what has every word of `text`, best first. No text matches everything.

        A hit passes each filter by having any of its values. `within` is a catalog or a schema.
        """
        # `within` is looked up first, since the search takes a misspelt name for an empty schema.
        every_owner = [owners] if isinstance(owners, str | Owner) else owners or ()
        filters = {
            "kinds": [kind.upper() for kind in listed(kinds)],
            "platforms": listed(platforms),
            "tags": listed(tags),
            "owners": list(map(owner_filter, every_owner)),
            "terms": listed(terms),
            "domains": listed(domains),
            "within": None if within is None else {"urn": self.entity(within).urn},
            "certified": certified,
            "deprecated": deprecated,
        }
        variables, read = {"text": text, "filter": filters}, partial(read_hit, self._transport)
        return Results(self._transport, operations.SEARCH, variables, ["search"], read)

    def entity(self, name: str) -> Entity:
        """Fetch anything by its URN, or a dataset, column, schema or catalog by its name."""
        found = self._transport.query(operations.ENTITY, {"ref": ref_of(name)})["entity"]
        if found is None:
            raise not_found(name)
        return read_entity(self._transport, found)

    def dataset(self, name: str) -> Dataset:
        """Fetch a dataset by any of its names, such as `catalog.schema.table`, or by its URN."""
        if not isinstance(found := self.entity(name), Dataset):
            raise BadInput(f"{name!r} is a {found.kind}, not a dataset.")
        return found

    def column(self, name: str) -> Column:
        """Fetch a column by its qualified name or its URN."""
        if not isinstance(found := self.entity(name), Column):
            raise BadInput(f"{name!r} is a {found.kind}, not a column.")
        return found

    def dag(
        self, source: str | None = None, *, jobs: bool = False, max_nodes: int = MAX_NODES
    ) -> Lineage:
        """Fetch the whole graph, or that of one source, such as a dbt project."""
        variables = {"source": source, "collapseJobs": not jobs, "maxNodes": max_nodes}
        found = self._transport.query(operations.DAG, variables)["projectLineage"]
        return Lineage.read(found, None, partial(read_entity, self._transport))

    def query(self, document: str, variables: Json | None = None) -> dict[str, Any]:
        """Run a GraphQL query or mutation, and return its data. Raises its first error."""
        return self._transport.query(document, variables)

    def execute(
        self, document: str, variables: Json | None = None, *, operation: str | None = None
    ) -> Reply:
        """Run a GraphQL operation, and return its data beside its errors and warnings."""
        return self._transport.execute(document, variables, operation)

    def paginate(
        self, document: str, path: str, variables: Json | None = None
    ) -> Results[dict[str, Any]]:
        """List the nodes of the connection at a dotted `path` in a query's data.

        The query takes `$first: Int` and `$after: String`, and selects `nodes` and
        `pageInfo { hasNextPage endCursor }`.
        """
        return Results(self._transport, document, variables or {}, path.split("."), dict)

    def apply(
        self,
        *paths: str | Path,
        dry_run: bool = False,
        partial: bool = False,
        replace: bool = False,
        create_missing: bool = False,
        within: str | None = None,
    ) -> ApplyReport:
        """Apply files as `lakegraph apply` does. A bad row raises nothing: see `problems`."""
        given = [("file", (str(path), files.read_file(Path(path)))) for path in paths]
        options = _parameters(
            dryRun=dry_run,
            partial=partial,
            replace=replace,
            createMissing=create_missing,
            within=within,
        )
        reply = self._transport.post(files.ROUTE, "applied", params=options, files=given)
        reply.checked()
        return ApplyReport.read(reply.json)

    def export(
        self,
        path: str | Path,
        *,
        within: str | None = None,
        all: bool = False,
        partial: bool = False,
    ) -> None:
        """Write a file as `lakegraph export` does. If that fails, the file stays as it was."""
        name = files.format_of(Path(path))
        options = _parameters(format=name, within=within, all=all, partial=partial)
        with files.replacing(Path(path)) as opened:
            opened.writelines(self._transport.download(files.ROUTE, options))

    def upload(self, kind: str, name: str, archive: bytes) -> Json:
        """Send what `lakegraph ingest` has packed. That format is not promised: use the command."""
        route = f"/api/v1/ingest/{quote(kind)}"
        reply = self._transport.post(route, "counts", params={"name": name}, content=archive)
        reply.checked()
        return reply.json


def _parameters(**given: str | bool | None) -> Json:
    return {name: value for name, value in given.items() if value}
