"""Resolves a recipe's refs to nodes, within its project and in others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lakegraph.sources.contract import Problem
from lakegraph.sources.dataiku.documents import MAIN, Instance, Recipe, Unreadable
from lakegraph.sources.dataiku.nodes import Node, Nodes, own_node
from lakegraph.sources.dataiku.settings import DataikuSettings


class RecipeEndpoint(NamedTuple):
    """One input or output of a recipe."""

    role: str
    node: Node
    # True if no dataset, folder or model that was read has that name.
    is_dangling: bool


class Projects:
    """Reads each project once, on first use."""

    def __init__(self, instance: Instance, settings: DataikuSettings) -> None:
        self._instance = instance
        self._settings = settings
        self._read: dict[str, Nodes | Problem | None] = {}

    def get(self, key: str) -> Nodes | Problem | None:
        """Return a project's nodes or its problem, or None if it is absent or access is denied."""
        if key not in self._read:
            self._read[key] = self._nodes(key) if key in self._instance.project_keys else None
        return self._read[key]

    def _nodes(self, key: str) -> Nodes | Problem | None:
        instance = self._instance
        try:
            if not (project := instance.project(key)):
                return None
        except Unreadable as error:
            return error.problem
        return Nodes(project, self._settings, instance.connections, instance.variables)

    def ends(self, recipe: Recipe, side: str, home: str) -> Iterator[RecipeEndpoint]:
        """Yield a recipe's inputs or outputs.

        Raises `Unreadable` if one cannot be read just now, rather than give it a different name.
        """
        trains = side == "outputs" and recipe.document.type.endswith("_training")
        for role, ref in recipe.refs(side):
            key, dot, id_ = ref.partition(".")
            key, id_ = (key, id_) if dot and key and id_ else (home, ref)
            nodes = self.get(key)
            if isinstance(nodes, Problem) or (nodes and id_ in nodes.project.unread):
                cause = f"A recipe is left as it was, since what it uses in {key} was not read."
                raise Unreadable(Problem(f"Project {home}", cause, part=recipe.document.part))
            if nodes and id_ in nodes.by_id:
                yield RecipeEndpoint(role, nodes.by_id[id_], is_dangling=False)
            else:
                is_model = role == "model" or (trains and role == MAIN)
                node = own_node(self._settings.instance_name, key, id_, is_model=is_model)
                yield RecipeEndpoint(role, node, is_dangling=True)


def main_nodes(ends: Sequence[RecipeEndpoint]) -> list[Node]:
    return [end.node for end in ends if end.role == MAIN]
