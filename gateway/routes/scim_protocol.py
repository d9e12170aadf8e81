"""Answers one SCIM request (RFC 7644) for users, groups, or what the service supports."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

import orjson
import scim2_models as scim
from pydantic import ValidationError
from scim2_models import Context, ScimPolicy
from scim2_models.path.expressions import Comparison
from starlette.requests import Request
from starlette.responses import Response

from gateway.routes.endpoint import json_response
from gateway.routes.scim import PREFIX
from lakegraph.model.annotations import OwnerKind
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, Conflict, NotFound
from lakegraph.workspaces.provisioning import Provisioned, ProvisioningService

PAGE_SIZE = 200
MEDIA_TYPE = "application/scim+json"
# Microsoft Entra needs the last two.
_TOLERANT = ScimPolicy(
    unknown=ScimPolicy.Unknown.ignore,
    remove_value_as_filter=ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=ScimPolicy.UnmatchedPathFilter.create,
)
_CONFIG = scim.ServiceProviderConfig.model_validate(
    {
        "patch": {"supported": True},
        "filter": {"supported": True, "maxResults": PAGE_SIZE},
        "bulk": {"supported": False, "maxOperations": 0, "maxPayloadSize": 0},
        **{feature: {"supported": False} for feature in ("changePassword", "sort", "etag")},
        "authenticationSchemes": [
            {"type": "oauthbearertoken", "name": "API key", "description": "A provisioner's key."}
        ],
    }
)
_PROVIDER = scim.ScimProvider([scim.User, scim.Group], config=_CONFIG)
_DISCOVERY: dict[str, Any] = {
    "Schemas": _PROVIDER.schemas,
    "ResourceTypes": _PROVIDER.resource_types,
}
# By endpoint: the kind of owner, its model, and the attribute that holds its name.
_RESOURCES: dict[str, tuple[OwnerKind, Any, str]] = {
    "Users": (OwnerKind.USER, scim.User, "userName"),
    "Groups": (OwnerKind.GROUP, scim.Group, "displayName"),
}
_REFUSALS = {
    NotFound: scim.NotFoundException,
    Conflict: scim.UniquenessException,
    BadInput: scim.InvalidValueException,
}


@dataclass
class ScimRequest:
    _request: Request
    _body: bytes
    _caller: Caller
    _service: ProvisioningService

    async def answer(self) -> Response:
        endpoint, id_ = self._request.path_params["endpoint"], self._request.path_params.get("id")
        try:
            if endpoint == ".search" and self._request.method == "POST":
                return await self._search_everything()
            if endpoint in _RESOURCES:
                return await self._resources(endpoint, id_)
            return self._discovery(endpoint, id_)
        except (NotFound, Conflict, BadInput) as refusal:
            error = _REFUSALS[type(refusal)](detail=refusal.message).to_error()
        except scim.SCIMException as refusal:
            error = refusal.to_error()
        except ValidationError as invalid:
            error = scim.Error.from_validation_errors(invalid)[0]
        except orjson.JSONDecodeError:
            error = scim.InvalidSyntaxException(detail="The body is not JSON.").to_error()
        return _reply(error, status=error.status or 400)

    def _discovery(self, endpoint: str, id_: str | None) -> Response:
        if endpoint not in (*_DISCOVERY, "ServiceProviderConfig"):
            raise NotFound("There is no such endpoint.")
        if self._request.method != "GET":
            return _not_allowed()
        if endpoint not in _DISCOVERY:
            return _reply(_CONFIG)
        listed = _DISCOVERY[endpoint]
        if id_ is None:
            return _reply(_page(type(listed[0]), listed, len(listed), 0))
        if found := [each for each in listed if each.id == id_]:
            return _reply(found[0])
        raise NotFound("Nothing has that id.")

    async def _resources(self, endpoint: str, id_: str | None) -> Response:
        kind, model, _ = _RESOURCES[endpoint]
        query, method = dict(self._request.query_params), self._request.method
        if (method, id_) == ("POST", ".search"):
            query, method, id_ = orjson.loads(self._body), "GET", None
        search = _of(scim.SearchRequest, model).model_validate(query, scim_policy=_TOLERANT)
        match method, id_:
            case "GET", None:
                return _reply(await self._search(endpoint, search), search)
            case "GET", str():
                stored = await self._service.get(self._caller, kind, id_)
            case ("POST", None) | ("PUT" | "PATCH", str()):
                edit = partial(self._edited, endpoint, orjson.loads(self._body))
                stored = await self._service.save(self._caller, kind, id_, edit)
            case "DELETE", str():
                await self._service.delete(self._caller, kind, id_)
                return Response(status_code=204)
            case _:
                return _not_allowed()
        response = _reply(model.model_validate(stored), search, 201 if method == "POST" else 200)
        response.headers["Location"] = stored["meta"]["location"]
        return response

    async def _search_everything(self) -> Response:
        either = _RESOURCES["Users"][1] | _RESOURCES["Groups"][1]
        given = orjson.loads(self._body)
        search = _of(scim.SearchRequest, either).model_validate(given, scim_policy=_TOLERANT)
        found = [each for endpoint in _RESOURCES for each in await self._matches(endpoint, search)]
        start, count = _window(search)
        return _reply(_page(either, found[start : start + count], len(found), start), search)

    async def _matches(self, endpoint: str, search: Any) -> list[Any]:
        kind, model, _ = _RESOURCES[endpoint]
        _, stored = await self._service.page(self._caller, kind, None, 0, None)
        resources = map(model.model_validate, stored)
        return await asyncio.to_thread(
            list, filter(search.filter and search.filter.match, resources)
        )

    async def _search(self, endpoint: str, search: Any) -> Any:
        kind, model, name_attribute = _RESOURCES[endpoint]
        (start, count), wanted = _window(search), search.filter
        name = _compared_name(wanted.ast, name_attribute) if wanted else None
        if not wanted or name is not None:
            total, stored = await self._service.page(self._caller, kind, name, start, count)
            return _page(model, list(map(model.model_validate, stored)), total, start)
        found = await self._matches(endpoint, search)
        return _page(model, found[start : start + count], len(found), start)

    def _edited(self, endpoint: str, given: Any, stored: Any) -> Provisioned:
        _, model, name_attribute = _RESOURCES[endpoint]
        now = datetime.now(UTC)
        with _TOLERANT:
            if stored is None:
                resource = model.model_validate(given, scim_ctx=Context.RESOURCE_CREATION_REQUEST)
                resource.id = str(uuid4())
                location = (
                    f"{str(self._request.base_url).rstrip('/')}{PREFIX}/{endpoint}/{resource.id}"
                )
                resource.meta = scim.Meta(
                    resource_type=model.__name__, created=now, location=location
                )
            elif self._request.method == "PUT":
                resource = model.model_validate(
                    given, scim_ctx=Context.RESOURCE_REPLACEMENT_REQUEST
                )
                resource.replace(model.model_validate(stored))
            else:
                patch = _of(scim.PatchOp, model).model_validate(
                    given, scim_ctx=Context.RESOURCE_PATCH_REQUEST
                )
                patch.patch(resource := model.model_validate(stored))
        resource.meta.last_modified = now
        # A reply has no password, so none is stored.
        dumped = resource.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE)
        return Provisioned(dumped.get(name_attribute) or "", dumped.get("active", True), dumped)


def _window(search: Any) -> tuple[int, int]:
    """Return how many resources to skip, and how many to send."""
    return search.start_index_0 or 0, min(
        PAGE_SIZE if search.count is None else search.count, PAGE_SIZE
    )


def _compared_name(node: object, attribute: str) -> str | None:
    """Return the name in a filter such as `userName eq "ann"`, which the store has an index for."""
    if isinstance(node, Comparison) and str(node.attr_path).lower() == attribute.lower():
        return str(node.value) if node.op.value == "eq" else None
    return None


def _of(message: Any, model: Any) -> Any:
    """Return a message's class for a kind of resource that is known only at run time."""
    return message[model]


def _page(model: Any, resources: Any, total: int, start: int) -> Any:
    return _of(scim.ListResponse, model)(
        total_results=total,
        start_index=min(start, total) + 1,
        items_per_page=len(resources),
        resources=list(resources),
    )


def _reply(message: Any, parameters: Any = None, status: int = 200) -> Response:
    dumped = message.model_dump(
        scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=parameters
    )
    return json_response(dumped, status, MEDIA_TYPE)


def _not_allowed() -> Response:
    return _reply(scim.Error(status=405, detail="This endpoint lacks that method."), status=405)
