"""A TCP port that leads to a server, and can be cut as if that server had stopped."""

import asyncio
from contextlib import ExitStack, contextmanager, suppress

from anyio.from_thread import start_blocking_portal

from tests.services.process import free_port


class Cable:
    def __init__(self, to_port):
        self.port, self._to_port = free_port(), to_port
        self._ends = set()

    def __enter__(self):
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            self._portal.call(self._listen)
            stack.callback(self._portal.call, self._close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    @contextmanager
    def cut(self):
        """Open connections break, and new ones are refused."""
        self._portal.call(self._close)
        yield
        self._portal.call(self._listen)

    async def _listen(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", self.port)

    async def _close(self):
        self._server.close()
        while self._ends:
            self._ends.pop().transport.abort()

    async def _join(self, from_client, to_client):
        self._ends.add(to_client)
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._to_port)
        self._ends.add(to_server)
        await asyncio.gather(_pass_on(from_client, to_server), _pass_on(from_server, to_client))


async def _pass_on(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    writer.close()
