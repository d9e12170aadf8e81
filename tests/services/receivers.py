"""What channels send to: a webhook's receiver, and a real SMTP server."""

import json
import ssl
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.services.certificates import write_certificate
from tests.services.process import free_port


class Receiver(ThreadingHTTPServer):
    """Answers with its `statuses`, and then with 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.statuses, self.by_path = [], [], {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path=""):
        return f"http://127.0.0.1:{self.server_port}/{path}"

    def bodies(self, path):
        return list(map(json.loads, self.by_path.get(f"/{path}", ())))

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        server.posts.append((body, dict(self.headers)))
        server.by_path.setdefault(self.path, []).append(body)
        self.send_response(server.statuses.pop(0) if server.statuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


class MailServer:
    """Requires TLS and a login. It refuses `nobody@example.com`, and answers with its `replies`."""

    def __init__(self, folder, tls="starttls"):
        self.mails, self.replies = [], []
        ca_file, certificate = write_certificate(folder)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(certificate)
        security = {"tls_context": context, "require_starttls": True, "auth_required": True}
        if tls == "implicit":
            security = {"ssl_context": context, "auth_require_tls": False}
        address = {"hostname": "127.0.0.1", "port": free_port()}
        self._controller = Controller(self, **address, authenticator=self._log_in, **security)
        self._controller.start()
        self.settings = {"host": "127.0.0.1", "port": address["port"], "ca_file": ca_file}
        self.settings |= {"tls": tls, "user": "lakegraph", "password": "only for tests"}
        self.settings["sender"] = "lakegraph@example.com"

    def _log_in(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login == (b"lakegraph", b"only for tests"), handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address == "nobody@example.com":
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return self.replies.pop(0) if self.replies else "250 OK"

    def stop(self):
        self._controller.stop()
