"""An instance, through its public API. None of these lists has pages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lakegraph.runtime.http import HttpError, WebApi, segment
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem
from lakegraph.sources.dataiku.documents import (
    Document,
    Project,
    Recipe,
    Sort,
    Unreadable,
    name_in,
)
from lakegraph.sources.records import FlowName, JobName

API_PATH = "/dip/publicapi"
_FORBIDDEN = (401, 403)
_LISTS = {
    Sort.DATASET: ("datasets", "name"),
    Sort.FOLDER: ("managedfolders", "id"),
    Sort.MODEL: ("savedmodels", "id"),
}


class Server:
    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._projects = self._listed("/projects/", "projectKey")
        self.project_keys: Sequence[str] = sorted(self._projects)
        self.connections: Mapping[str, Any] = self._if_allowed("/admin/connections/") or {}
        self.variables: Mapping[str, Any] = self._if_allowed("/admin/variables/") or {}

    def project(self, key: str) -> Project | None:
        root, place = f"/projects/{segment(key)}", f"Project {key}"
        try:
            lists = {sort: self._listed(f"{root}/{at}/", id_) for sort, (at, id_) in _LISTS.items()}
            variables = self._if_allowed(f"{root}/variables/")
        except HttpError as error:
            if error.status in _FORBIDDEN:
                return None
            raise Unreadable(Problem(place, error.message, part=key)) from None
        if variables is not None:
            standard, local = (loose.mapping(variables.get(at)) for at in ("standard", "local"))
            variables = standard | local
        objects = {
            name: (sort, Document(name, body, key, f"{place}, {sort} {name}"))
            for sort, bodies in lists.items()
            for name, body in bodies.items()
        }
        return Project(Document(key, self._projects[key], key, place), variables, objects)

    def recipes(self, flow: FlowName) -> Iterator[Recipe | Problem]:
        key = flow.id
        root = f"/projects/{segment(key)}/recipes/"
        try:
            names = self._listed(root, "name")
        except HttpError as error:
            yield Problem(f"Project {key}, recipes", error.message, part=key)
            return
        causes = set()
        for name in sorted(names):
            place = f"Project {key}, recipe {name}"
            try:
                reply = loose.mapping(self._api.get(root + segment(name)))
                cause = "The reply holds no recipe."
            except HttpError as error:
                reply, cause = {}, error.message
            if body := loose.mapping(reply.get("recipe")):
                yield Recipe(Document(name, body, key, place), loose.text(reply.get("payload")))
            else:
                causes.add(cause)
                yield Problem(place, cause, part=key, about=[JobName(flow, name)])
        # For an admin who is not shown those recipes.
        yield from (Problem(f"Project {key}, some recipes", c, part=key) for c in sorted(causes))

    def _listed(self, path: str, id_: str) -> dict[str, dict[str, Any]]:
        reply = self._api.get(path)
        found = {name: each for each in loose.mappings(reply) if (name := name_in(each, id_))}
        if not isinstance(reply, list) or len(found) != len(reply):
            raise self._api.failure("answered with something that is not the list asked for", path)
        return found

    def _if_allowed(self, path: str) -> dict[str, Any] | None:
        """Any other failure is passed on, or a brief fault would rename every table."""
        try:
            reply = self._api.get(path)
        except HttpError as error:
            if error.status in _FORBIDDEN:
                return None
            raise
        if not isinstance(reply, dict):
            raise self._api.failure("answered with something that is not an object", path)
        return reply
