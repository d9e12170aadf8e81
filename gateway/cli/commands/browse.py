"""The commands that read from a server: `search`, `get`, `lineage` and `query`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gateway.cli.commands.options import finish
from lakegraph.model.errors import BadInput

Url = Annotated[
    str | None,
    Option("--url", help="The server. Default: LAKEGRAPH_URL. The token is in LAKEGRAPH_TOKEN."),
]
Name = Annotated[str, Argument(help="A name, such as catalog.schema.table.column, or a URN.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


class Kind(StrEnum):
    """Each name is a value of the API's `EntityKind`."""

    CATALOG = "catalog"
    SCHEMA = "schema"
    DATASET = "dataset"
    DATA_JOB = "job"
    DATA_FLOW = "flow"
    CHART = "chart"
    DASHBOARD = "dashboard"
    ML_ASSET = "ml-asset"


class Direction(StrEnum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"
    BOTH = "both"


class GraphFormat(StrEnum):
    TREE = "tree"
    MERMAID = "mermaid"
    JSON = "json"


def search(
    words: Annotated[list[str] | None, Argument(help="Default: everything matches.")] = None,
    kind: Annotated[list[Kind] | None, Option(case_sensitive=False)] = None,
    platform: Annotated[list[str] | None, Option(help="Such as trino, or kafka.")] = None,
    tag: Annotated[list[str] | None, Option(help="A tag of it, or of a column.")] = None,
    owner: Annotated[list[str] | None, Option(help="A user or a group.")] = None,
    term: Annotated[list[str] | None, Option(help="A glossary term.")] = None,
    domain: Annotated[list[str] | None, Option(help="A domain.")] = None,
    within: Annotated[str | None, Option(metavar="NAME", help="A catalog or a schema.")] = None,
    limit: Annotated[int, Option(min=0, help="How many to print. 0 prints all.")] = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print what has all of the words, best first."""
    from gateway.cli import browsing

    with browsing.reading(url) as client:
        hits = client.search(
            " ".join(words or ()),
            kinds=[each.name for each in kind or ()],
            platforms=platform,
            tags=tag,
            owners=owner,
            terms=term,
            domains=domain,
            within=within,
        )
        browsing.print_hits(hits, limit, as_json=as_json)


def get(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Print an entity's metadata, and a dataset's columns."""
    from gateway.cli import browsing

    with browsing.reading(url) as client:
        browsing.print_entity(client.entity(name), as_json=as_json)


def lineage(
    name: Name,
    direction: Annotated[Direction, Option(case_sensitive=False)] = Direction.BOTH,
    depth: Annotated[int, Option(min=0, help="Steps between datasets. 0 is unbounded.")] = 3,
    jobs: Annotated[bool, Option("--jobs", help="Show jobs as nodes.")] = False,
    graph_format: Annotated[
        GraphFormat, Option("--format", case_sensitive=False)
    ] = GraphFormat.TREE,
    max_nodes: Annotated[int, Option(min=1, help="Stop the walk at this many.")] = 1_000,
    url: Url = None,
) -> None:
    """Print what a dataset or a column is made from, and what is made from it."""
    from gateway.cli import browsing, graphs

    with browsing.reading(url) as client:
        entity = client.entity(name)
        graph = entity.lineage(direction.value, depth or None, jobs=jobs, max_nodes=max_nodes)
        graphs.PRINTERS[graph_format](graphs.Walk(entity, direction.value, depth or None, graph))


def query(
    document: Annotated[
        str | None, Argument(help="A GraphQL query or mutation. - reads standard input.")
    ] = None,
    file: Annotated[Path | None, Option(metavar="FILE", help="Read it from this file.")] = None,
    variables: Annotated[str, Option(metavar="JSON", help="Its variables, as an object.")] = "{}",
    operation: Annotated[str | None, Option(help="Which of several operations to run.")] = None,
    url: Url = None,
) -> None:
    """Run a GraphQL operation, and print the reply. Exits with 1 if it has errors."""
    from gateway.cli import browsing

    if (document is None) == (file is None):
        raise BadInput("Give either a GraphQL document, or --file.")
    text, values = browsing.read_document(document, file), browsing.read_variables(variables)
    with browsing.reading(url) as client:
        reply = client.execute(text, values, operation=operation)
    browsing.print_json(reply.json)
    finish(not reply.errors)
