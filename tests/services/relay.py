"""Stands in front of the test Trino, as a load balancer does, and fails when it is told to."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Relay:
    def __init__(self, trino):
        # What the next statements get in place of Trino's answer: a status and headers, or None
        # for a connection that breaks.
        self.faults = []
        self.is_down = False
        # Whether it refuses to pass on the details of a query.
        self.hides_details = False
        # The headers of each statement that was posted.
        self.posted = []
        # Their SQL, in the same order.
        self.statements = []
        trust = ssl.create_default_context(cafile=trino.ca_file)
        self.upstream = httpx.Client(base_url=trino.url, verify=trust, trust_env=False)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
        self.upstream.close()

    def _handler(self):
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                relay.posted.append(self.headers)
                relay.statements.append(body.decode())
                if relay.is_down or relay.faults:
                    fault = None if relay.is_down else relay.faults.pop(0)
                    return fault and self._send(*fault)
                # Its reply points to Trino itself, so only a statement's first request comes here.
                return self._forward(body)

            def do_GET(self):
                if relay.hides_details and self.path.startswith("/v1/query/"):
                    return self._send(404, {})
                return self._forward(None)

            def _forward(self, body):
                headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
                reply = relay.upstream.request(
                    self.command, self.path, content=body, headers=headers
                )
                return self._send(reply.status_code, {}, reply.content)

            def _send(self, status, headers, body=b""):
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler
