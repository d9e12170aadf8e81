"""Turns a DSS recipe into a job record."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import orjson

from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.dataiku.documents import Recipe
from lakegraph.sources.dataiku.nodes import Nodes
from lakegraph.sources.dataiku.refs import Projects, RecipeEndpoint, main_nodes
from lakegraph.sources.dataiku.sql import SQL_TYPES, Parsed, recipe_lineage
from lakegraph.sources.dataiku.visual.recipes import VISUAL_TYPES, visual_lineage
from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    FlowName,
    JobDefinition,
    JobName,
    Record,
    Transfer,
)

DANGLING = (
    "It refers to something that is no dataset, managed folder or saved model of a project "
    "that could be read. That is known only by its name in DSS."
)


def job_records(
    recipe: Recipe,
    flow: FlowName,
    projects: Projects,
    home: Nodes,
    context: ReadContext,
    at: datetime,
) -> Iterator[Record | Problem]:
    """Yield a recipe's records and problems. `Unreadable` is raised before anything is yielded."""
    document, name = recipe.document, JobName(flow, recipe.document.name)
    inputs, outputs = (list(projects.ends(recipe, side, flow.id)) for side in ("inputs", "outputs"))
    parsed = _lineage(recipe, home, inputs, outputs, context)
    yield JobDefinition(
        name,
        at,
        title=document.name,
        inputs={end.node.name for end in inputs},
        outputs={end.node.name for end in outputs},
        transfers=[*parsed.transfers, *_untraced_transfers(parsed, inputs, outputs)],
        query=parsed.query,
        untraced=parsed.untraced,
        definition=parsed.query.text if parsed.query else recipe.payload or "",
        description=document.description,
        tags=document.tags,
        suggested_owners=document.creators,
        part=document.part,
    )
    dangling = [end.node for end in (*inputs, *outputs) if end.is_dangling]
    for node in dangling:
        if isinstance(node.name, AssetName):
            yield AssetRecord(node.name, at, title=node.id, part=document.part)
    # These inputs are in other projects, whose own problems may not be reported in this sync.
    foreign = (end.node for end in inputs if home.by_id.get(end.node.id) is not end.node)
    doubts = [*parsed.doubts, *(node.doubt for node in foreign), DANGLING if dangling else None]
    for doubt in dict.fromkeys(filter(None, doubts)):
        yield Problem(document.place, doubt, is_minor=True, about=[name])


def _lineage(
    recipe: Recipe,
    home: Nodes,
    inputs: Sequence[RecipeEndpoint],
    outputs: Sequence[RecipeEndpoint],
    context: ReadContext,
) -> Parsed:
    document, ends = recipe.document, (main_nodes(inputs), main_nodes(outputs))
    if document.type in SQL_TYPES:
        if not recipe.payload:
            return Parsed(doubts=["Its SQL is missing or empty, so its columns are unknown."])
        variables = home.variables | loose.mapping(document.body.get("variables"))
        return recipe_lineage(document.type, recipe.payload, variables, *ends, context)
    if document.type not in {*VISUAL_TYPES, "sync"}:
        return Parsed()
    try:
        payload = orjson.loads(recipe.payload or "{}") if document.type in VISUAL_TYPES else {}
    except orjson.JSONDecodeError:
        return Parsed(doubts=["Its settings are not JSON, so its columns are unknown."])
    return Parsed(visual_lineage(document.type, document.params, loose.mapping(payload), *ends))


def _untraced_transfers(
    parsed: Parsed, inputs: Sequence[RecipeEndpoint], outputs: Sequence[RecipeEndpoint]
) -> list[Transfer]:
    """Return table-level transfers for the inputs that were not traced to a column.

    Such an input, like one that is read through a view, may feed any output.
    """
    known = {(each.origin, each.target) for each in parsed.transfers}
    traced = set() if parsed.doubts else {origin for origin, _ in known}
    fed = {target for _, target in known}
    pairs = dict.fromkeys((i.node.name, o.node.name) for i in inputs for o in outputs)
    return [
        Transfer(origin, target)
        for origin, target in pairs
        if target in fed and origin not in traced and (origin, target) not in known
    ]
