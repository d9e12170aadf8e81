"""The `dataiku` source: projects become flows, recipes become jobs, and the rest datasets."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.runtime.http import WebApi
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.dataiku.documents import (
    MAIN,
    Document,
    ObjectKind,
    Recipe,
    Unreadable,
    users,
)
from lakegraph.sources.dataiku.instances import API_PATH, DssServer, Folders
from lakegraph.sources.dataiku.nodes import UNKNOWN_VARIABLE, Node, Nodes, Projects
from lakegraph.sources.dataiku.settings import PLATFORM, DataikuSettings
from lakegraph.sources.dataiku.sql import SQL_TYPES, RecipeLineage, query_lineage, recipe_lineage
from lakegraph.sources.dataiku.visual_recipes import visual_lineage
from lakegraph.sources.problems import part_of, without_part
from lakegraph.sources.records import (
    AssetName,
    AssetRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    Record,
    Snapshot,
    Transfer,
)

WITHHELD = "It is not there, or may not be read. Check projects, and the key's permissions."

DANGLING = (
    "It refers to something that is no dataset, managed folder or saved model of a project "
    "that could be read. That is known only by its name in DSS."
)


def read(settings: DataikuSettings, context: ReadContext) -> Iterator[Record | Problem]:
    if settings.url and settings.api_key:
        url, login = settings.url.rstrip("/") + API_PATH, (settings.api_key.get_secret_value(), "")
        with WebApi("Dataiku", url, settings, context.limits, auth=login) as api:
            yield from _read_projects(Projects(DssServer(api), settings), context)
        yield Snapshot()
    elif path := settings.path:
        try:
            folders = Folders(path, settings.project_key, settings.files(context.limits))
            yield from _read_projects(Projects(folders, settings), context)
        except BadInput as error:
            yield Problem(str(path), error.message)
        except Unreadable as error:
            yield without_part(error.problem)
        except OSError as error:
            yield Problem(str(error.filename or path), f"It cannot be read: {error.strerror}.")
        yield Snapshot(covers=part_of(path))


def _read_projects(projects: Projects, context: ReadContext) -> Iterator[Record | Problem]:
    settings, at = projects.settings, datetime.now(UTC)
    if not (keys := dict.fromkeys(settings.projects or projects.instance.project_keys)):
        yield Problem("Dataiku", "It lists no project. Check the key's permissions.")
    for key in keys:
        if isinstance(nodes := projects.get(key), Nodes):
            flow = FlowName(PLATFORM, key, settings.instance_name)
            yield from _ProjectReader(flow, nodes, projects, context, at).records()
        else:
            yield nodes or Problem(f"Project {key}", WITHHELD, part=key if settings.url else None)


@dataclass
class _ProjectReader:
    flow: FlowName
    nodes: Nodes
    projects: Projects
    context: ReadContext
    at: datetime

    def records(self) -> Iterator[Record | Problem]:
        document = self.nodes.project.document
        yield FlowDefinition(
            self.flow,
            self.at,
            title=coerce.title(document.body.get("name")) or document.name,
            description=document.description,
            tags=document.tags,
            owners=users(document.body.get("ownerLogin") or document.body.get("owner")),
            part=document.part,
        )
        yield from self.nodes.project.problems
        yield from self._objects()
        for recipe in self.projects.instance.recipes(self.flow):
            try:
                yield from [recipe] if isinstance(recipe, Problem) else self._job(recipe)
            except Unreadable as error:
                yield error.problem

    def _objects(self) -> Iterator[Record | Problem]:
        derives, reported = LineageEdgeKind.DERIVES, set()
        for id_, (kind, document) in self.nodes.project.objects.items():
            node, part = self.nodes.by_id[id_], document.part
            yield self._object(node, kind, document)
            if node.within:
                yield EdgeRecord(node.within, node.name, derives, Confidence.DECLARED, part=part)
            parsed, sql = query_lineage(node, self.context), node.query or ""
            for origin, target, columns in parsed.transfers:
                yield EdgeRecord(origin, target, derives, Confidence.PARSED, columns, sql, part)
            warnings = list(parsed.warnings)
            # One setting fixes all the datasets of a connection, so its problem is reported once.
            if node.warning and (node.warning not in reported or node.warning == UNKNOWN_VARIABLE):
                reported.add(node.warning)
                warnings.append(node.warning)
            for warning in warnings:
                yield Problem(document.place, warning, is_minor=True, about=[node.name])

    def _object(self, node: Node, kind: ObjectKind, document: Document) -> Record:
        title = coerce.title(document.body.get("name")) or node.id
        if isinstance(node.name, AssetName):
            return AssetRecord(
                node.name,
                self.at,
                title,
                subtype=str(kind),
                description=document.description,
                tags=document.tags,
                part=document.part,
            )
        # A folder's id is random, so its label is what people would search for.
        label = f"The managed folder {title}." if kind is ObjectKind.FOLDER else None
        is_written_by_dss = node.is_internal or bool(document.body.get("managed"))
        return DatasetRecord(
            node.name,
            self.at,
            description="\n\n".join(filter(None, [label, document.description])) or None,
            columns=node.columns,
            # DSS's copy of the schema can be out of date for a table that others write.
            has_all_columns=is_written_by_dss and bool(node.columns),
            tags=document.tags,
            suggested_owners=document.creators if is_written_by_dss else (),
            is_listed=node.is_internal,
            part=document.part,
        )

    def _job(self, recipe: Recipe) -> Iterator[Record | Problem]:
        """Yield a recipe's records and problems. `Unreadable` is raised before any is yielded."""
        document, name = recipe.document, JobName(self.flow, recipe.document.name)
        sides = [[*self.projects.endpoints(recipe, s, self.flow.id)] for s in ("inputs", "outputs")]
        inputs, outputs = ([each.node for each in side] for side in sides)
        parsed = self._lineage(recipe, *([e.node for e in s if e.role == MAIN] for s in sides))
        yield JobDefinition(
            name,
            self.at,
            title=document.name,
            inputs={node.name for node in inputs},
            outputs={node.name for node in outputs},
            transfers=[*parsed.transfers, *_untraced_transfers(parsed, inputs, outputs)],
            query=parsed.query,
            untraced=parsed.untraced,
            definition=parsed.query.text if parsed.query else recipe.payload or "",
            description=document.description,
            tags=document.tags,
            suggested_owners=document.creators,
            part=document.part,
        )
        dangling = [each.node for side in sides for each in side if each.is_dangling]
        for node in dangling:
            if isinstance(node.name, AssetName):
                yield AssetRecord(node.name, self.at, title=node.id, part=document.part)
        # These inputs are in other projects, whose own problems may not be reported in this sync.
        foreign = (node.warning for node in inputs if self.nodes.by_id.get(node.id) is not node)
        warnings = [*parsed.warnings, *foreign, DANGLING if dangling else None]
        for warning in dict.fromkeys(filter(None, warnings)):
            yield Problem(document.place, warning, is_minor=True, about=[name])

    def _lineage(self, recipe: Recipe, inputs: list[Node], outputs: list[Node]) -> RecipeLineage:
        if recipe.document.type in SQL_TYPES:
            variables = self.nodes.variables | coerce.mapping(recipe.document.body.get("variables"))
            return recipe_lineage(recipe, variables, inputs, outputs, self.context)
        try:
            return RecipeLineage(visual_lineage(recipe, inputs, outputs))
        except orjson.JSONDecodeError:
            return RecipeLineage(
                warnings=["Its settings are not JSON, so its columns are unknown."]
            )


def _untraced_transfers(
    parsed: RecipeLineage, inputs: list[Node], outputs: list[Node]
) -> list[Transfer]:
    """Link to every output each input that was not traced, such as one read through a view."""
    known = {(each.origin, each.target) for each in parsed.transfers}
    traced = set() if parsed.warnings else {origin for origin, _ in known}
    fed = {target for _, target in known}
    pairs = dict.fromkeys((i.name, o.name) for i in inputs for o in outputs)
    return [
        Transfer(origin, target)
        for origin, target in pairs
        if target in fed and origin not in traced and (origin, target) not in known
    ]


DATAIKU = SourceKind(
    kind="dataiku",
    settings=DataikuSettings,
    read=read,
    reads_only_files=lambda settings: not settings.url,
)
