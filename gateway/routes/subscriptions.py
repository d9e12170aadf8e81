"""Serves GraphQL over WebSocket. Strawberry speaks the protocol, and this runs each operation."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import takewhile
from typing import Any, cast

import orjson
from graphql import GraphQLError
from starlette.websockets import WebSocket, WebSocketDisconnect
from strawberry.asgi import ASGIWebSocketAdapter
from strawberry.http.exceptions import WebSocketDisconnected
from strawberry.schema.schema import StreamResult
from strawberry.subscriptions import GRAPHQL_TRANSPORT_WS_PROTOCOL as PROTOCOL
from strawberry.subscriptions.protocols.graphql_transport_ws.handlers import (
    BaseGraphQLTransportWSHandler,
    Operation,
)
from strawberry.types import ExecutionResult
from strawberry.types.graphql import OperationType

from gateway.execution import SCHEMA, RequestContext
from gateway.routes.errors import ErrorReport
from gateway.routes.observing import observed
from gateway.routes.operations import checked_operation, reply_of
from gateway.routes.origins import may_connect
from gateway.wiring import Installation
from lakegraph.model.caller import Caller, Work
from lakegraph.model.errors import LakegraphError, LimitExceeded, outcome_of

INIT_TIMEOUT = timedelta(seconds=10)
# How soon an idle socket is closed once its key is revoked.
KEY_CHECK_SECONDS = 2
SWITCHED = 101
TOO_LARGE, TRY_LATER = 1009, 1013
BAD_MESSAGE, FORBIDDEN, WRONG_PROTOCOL = 4400, 4403, 4406
# Mutations are not served, because the token's expiry could cut one off halfway.
SERVED = (OperationType.QUERY, OperationType.SUBSCRIPTION)


async def serve(socket: WebSocket) -> None:
    if not may_connect(socket, socket.state.installation.config.server.cors_origins):
        # Closing a socket before it is accepted sends an HTTP 403.
        await socket.close()
        return
    is_ours = PROTOCOL in socket.scope["subprotocols"]
    await socket.accept(PROTOCOL if is_ours else None)
    if is_ours:
        await _Session(socket).handle()
    else:
        await socket.close(WRONG_PROTOCOL, f"Use the subprotocol {PROTOCOL}")


class _Session(BaseGraphQLTransportWSHandler[dict[str, Any], None]):
    """One WebSocket connection.

    It acts as its own Strawberry `view`, of which the protocol needs only JSON and `on_ws_connect`.
    """

    def __init__(self, socket: WebSocket) -> None:
        view = cast("Any", self)
        adapter = ASGIWebSocketAdapter(view, socket, socket)
        super().__init__(view, adapter, {}, None, SCHEMA, INIT_TIMEOUT)
        self._socket = socket
        self._installation: Installation = socket.state.installation
        self._limits = self._installation.config.limits
        self._open_sockets: Counter[str] = socket.state.open_sockets
        self._expiry: asyncio.Task[None] | None = None
        self._sending = asyncio.Lock()

    async def handle(self) -> None:
        try:
            await super().handle()
        except LimitExceeded as error:
            await self._close(TOO_LARGE, error.message)

    def decode_json(self, text: str) -> Any:
        message = text.encode()
        self._limits.check("body_bytes", len(message), "The message's size in bytes")
        return orjson.loads(message)

    def encode_json(self, message: object) -> str:
        return orjson.dumps(message).decode()

    async def on_ws_connect(self, context: dict[str, Any]) -> dict[str, Any]:
        given = {name.lower(): value for name, value in context["connection_params"].items()}
        authorization = given.get("authorization", self._socket.headers.get("Authorization"))
        self._authenticate = partial(self._socket.state.authenticator.caller, str(authorization))
        try:
            self._caller: Caller = await self._authenticate()
        except Exception as error:
            await self._close(FORBIDDEN, ErrorReport(self._socket).shown(error).message)
            raise WebSocketDisconnected from None
        if self._open_sockets[self._caller.person] >= self._limits.sockets:
            refusal = self._limits.exceeded("sockets", "The number of your sockets")
            await self._close(TRY_LATER, refusal.message)
            raise WebSocketDisconnected
        self._open_sockets[self._caller.person] += 1
        self._expiry = asyncio.create_task(self._close_at_expiry())
        return {}

    async def send_message(self, message: Any) -> None:
        async with self._sending:
            await super().send_message(message)

    async def handle_message(self, message: Any) -> None:
        # Wait for pending sends, or replies would pile up for a client that sends and does not
        # read.
        async with self._sending:
            pass
        if isinstance(message, dict) and message.get("payload", {}) is None:
            del message["payload"]
        try:
            await super().handle_message(message)
        except (TypeError, AttributeError):
            await self.handle_invalid_message("Failed to parse message")

    async def handle_invalid_message(self, error_message: str) -> None:
        await self._close(BAD_MESSAGE, error_message)

    async def run_operation(self, operation: Operation[dict[str, Any], None]) -> None:
        errors = ErrorReport(self._socket)
        with observed(self._socket, errors) as seen, suppress(WebSocketDisconnected, RuntimeError):
            seen.caller, seen.status = self._caller, SWITCHED
            async with aclosing(self._messages(operation, errors)) as messages:
                async for message in messages:
                    if await self._refusal() is None:
                        await operation.send_operation_message(message | {"id": operation.id})

    async def shutdown(self) -> None:
        if self._expiry:
            self._expiry.cancel()
            self._open_sockets[person := self._caller.person] -= 1
            if not self._open_sockets[person]:
                del self._open_sockets[person]
        await super().shutdown()

    async def _messages(
        self, operation: Operation[dict[str, Any], None], errors: ErrorReport
    ) -> AsyncGenerator[Any, None]:
        work = Work(errors.request_id)
        context = RequestContext(self._installation, replace(self._caller, work=work))
        try:
            async with aclosing(await self._results(operation, context)) as results:
                async for result in results:
                    assert isinstance(result, ExecutionResult)
                    reply = reply_of(result, context, errors)
                    if result.data is None:
                        yield {"type": "error", "payload": reply["errors"]}
                        return
                    yield {"type": "next", "payload": reply}
        except GraphQLError as error:
            yield {"type": "error", "payload": [errors.graphql_entry(error)]}
        except Exception as error:
            yield {"type": "error", "payload": [errors.entry(error)]}
        else:
            yield {"type": "complete"}
        finally:
            work.stopped.set()

    async def _results(
        self, operation: Operation[dict[str, Any], None], context: RequestContext
    ) -> StreamResult:
        await self._installation.rates.take(self._caller.person)
        limits = self._limits
        earlier = takewhile(lambda each: each is not operation, self.operations.values())
        limits.check("subscriptions", len(list(earlier)) + 1, "The number of operations at once")
        given = {"query": operation.query, "variables": operation.variables}
        query, variables, name = checked_operation(
            given | {"operationName": operation.operation_name}, limits
        )
        await self._installation.store.catch_up()
        return await SCHEMA.stream(query, variables, context, None, name, None, SERVED)

    async def _close_at_expiry(self) -> None:
        while (refusal := await self._refusal()) is None:
            left = self._caller.token_expires_at - time.time()
            await asyncio.sleep(min(left, KEY_CHECK_SECONDS) if self._caller.is_key else left)
        for id_ in list(self.operations):
            await self.cleanup_operation(id_)
        await self._close(FORBIDDEN, refusal)

    async def _refusal(self) -> str | None:
        """Return why the caller may be sent nothing more, or None if they may."""
        if self._caller.is_key:
            found = await outcome_of(self._authenticate())
            return found.message if isinstance(found, LakegraphError) else None
        return None if time.time() < self._caller.token_expires_at else "The token has expired."

    async def _close(self, code: int, reason: str) -> None:
        # The client may have disconnected first. A close reason has room for 123 bytes.
        with suppress(RuntimeError, WebSocketDisconnect):
            await self.websocket.close(code, reason.encode()[:123].decode(errors="ignore"))
