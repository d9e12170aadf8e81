"""npm's `oidc-provider`, a certified OpenID provider, with one client for each user."""

import json
import shutil
from pathlib import Path

import httpx

from tests.services.install import installed_node_modules
from tests.services.issuer import AUDIENCE
from tests.services.process import Process, free_port, listens

PROJECT = Path(__file__).with_name("oidc")


class OidcProvider:
    def __init__(self, folder, claims_by_user):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        (folder / "node_modules").symlink_to(installed_node_modules(PROJECT))
        script = shutil.copy(PROJECT / "provider.js", folder / "provider.mjs")
        command = ["node", script, port, AUDIENCE, json.dumps(claims_by_user)]
        self.process = Process(command, folder / "oidc.log").wait_until(lambda: listens(port))

    def token(self, user):
        form = {"grant_type": "client_credentials"}
        reply = httpx.post(f"{self.url}/token", data=form, auth=(user, "only-for-tests"))
        return reply.raise_for_status().json()["access_token"]

    def stop(self):
        self.process.stop()
