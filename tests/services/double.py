"""A small HTTP server on loopback, for the tools that cannot run here."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    # As sent, and its decoded parts.
    path: str
    parts: list
    # A repeated parameter is whole only in `pairs`.
    query: dict
    pairs: list
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Double:
    """A subclass has `answer(request)`, which gives a status, JSON or bytes, and maybe headers.

    While `fault` is set, it is asked first, and what it gives other than None is the reply.
    """

    def __init__(self):
        self.requests = []
        self.fault = None
        self.port = 0
        self._server = None
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        """After `stop`, on the same port."""
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.double, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle_any(self):
        double, address = self.server.double, urlsplit(self.path)
        pairs = parse_qsl(address.query, keep_blank_values=True)
        parts = [unquote(part) for part in address.path.split("/") if part]
        sent = self._body()
        request = Request(self.command, address.path, parts, dict(pairs), pairs, self.headers, sent)
        double.requests.append(request)
        status, body, *headers = (double.fault and double.fault(request)) or double.answer(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        own = {"Content-Type": "application/json", "Content-Length": len(body)}
        try:
            self.send_response(status)
            for name, value in (own | dict(*headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # The client gave up.

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass
