"""A real Trino: Delta, Iceberg and Hive on one metastore, with HTTPS, logins and access rules."""

import hashlib
import json
import signal
import ssl
from contextlib import contextmanager

import httpx
import requests
import trino

from tests.services.certificates import write_certificate
from tests.services.install import installed
from tests.services.process import Process, free_port

PLUGINS = ("delta-lake", "hive", "iceberg", "memory", "password-authenticators")
PASSWORD = "correct horse"


class Trino:
    def __init__(self, folder, issuer, s3, rules):
        self.prefix = installed("trino", "trino-server=434")
        self.folder, self.issuer = folder, issuer
        self.metastore = folder / "metastore"
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file, keystore = write_certificate(folder)
        self._configure(keystore, s3)
        self.set_rules(rules)
        self.start()

    def start(self):
        java = [self.prefix / "bin/java", "-Xmx2G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        node = ["environment=test", "bind-ip=127.0.0.1", "internal-address=127.0.0.1"]
        command = [
            *java,
            *("-cp", f"{self.prefix}/opt/trino-server/lib/*", "-Dconfig=etc/config.properties"),
            *(f"-Dnode.{setting}" for setting in node),
            "io.trino.server.TrinoServer",
        ]
        self.process = Process(command, self.folder / "trino.log", cwd=self.folder)
        self.process.wait_until(self._answers, seconds=240)

    def stop(self):
        self.process.stop(signal.SIGKILL)

    def set_rules(self, rules):
        draft = self.folder / "etc/rules.draft"
        draft.write_text(json.dumps(rules))
        draft.replace(self.folder / "etc/rules.json")

    def run(self, sql, user="root", **defaults):
        """`defaults` are the session's `catalog` and `schema`."""
        with self.connected(user, **defaults) as connection:
            return connection.cursor().execute(sql).fetchall()

    @contextmanager
    def connected(self, user, **defaults):
        with requests.Session() as session:
            session.trust_env, session.verify = False, str(self.ca_file)
            auth = trino.auth.JWTAuthentication(self.issuer.token(user))
            with trino.dbapi.connect(
                self.url, user=user, auth=auth, http_session=session, **defaults
            ) as connection:
                yield connection

    def _answers(self):
        try:
            trust = ssl.create_default_context(cafile=self.ca_file)
            if httpx.get(f"{self.url}/v1/info", verify=trust).json()["starting"]:
                return False
            return self.run("SELECT count(*) FROM system.runtime.nodes") == [[1]]
        except (httpx.HTTPError, ValueError, trino.exceptions.Error, trino.exceptions.HttpError):
            return False

    def _configure(self, keystore, s3):
        for name in ("etc/catalog", "plugin", "metastore"):
            (self.folder / name).mkdir(parents=True)
        for plugin in PLUGINS:
            (self.folder / "plugin" / plugin).symlink_to(
                self.prefix / "opt/trino-server/plugin" / plugin
            )
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000, 64).hex()
        (self.folder / "etc/passwords").write_text(f"some:1000:{b'salt'.hex()}:{hashed}\n")
        internal_port = free_port()
        shared = {
            "hive.metastore.catalog.dir": f"file://{self.metastore}",
            "hive.s3.endpoint": s3.url,
            "hive.s3.region": "us-east-1",
            "hive.s3.path-style-access": "true",
            "hive.s3.aws-access-key": "test",
            "hive.s3.aws-secret-key": "test",
        }
        files = {
            "config": {
                "coordinator": "true",
                "plugin.dir": self.folder / "plugin",
                "discovery.uri": f"http://127.0.0.1:{internal_port}",
                "http-server.http.port": internal_port,
                "http-server.https.enabled": "true",
                "http-server.https.port": self.port,
                "http-server.https.keystore.path": keystore,
                "http-server.log.enabled": "false",
                "http-server.authentication.type": "JWT,PASSWORD",
                "http-server.authentication.jwt.key-file": f"{self.issuer.url}/certs",
                "http-server.authentication.jwt.principal-field": "preferred_username",
                "internal-communication.shared-secret": "only-for-tests",
            },
            "access-control": {
                "access-control.name": "file",
                "security.config-file": self.folder / "etc/rules.json",
                "security.refresh-period": "1s",
            },
            "password-authenticator": {
                "password-authenticator.name": "file",
                "file.password-file": self.folder / "etc/passwords",
            },
            "catalog/delta": {
                "connector.name": "delta_lake",
                "hive.metastore": "file",
                "delta.enable-non-concurrent-writes": "true",
                **shared,
            },
            "catalog/hive": {"connector.name": "hive", "hive.metastore": "file", **shared},
            "catalog/redirecting": {
                "connector.name": "hive",
                "hive.metastore": "file",
                "hive.delta-lake-catalog-name": "delta",
                "hive.iceberg-catalog-name": "iceberg",
                **shared,
            },
            "catalog/iceberg": {
                "connector.name": "iceberg",
                "iceberg.catalog.type": "TESTING_FILE_METASTORE",
                **shared,
            },
            "catalog/memory": {"connector.name": "memory"},
        }
        for name, properties in files.items():
            lines = "".join(f"{key}={value}\n" for key, value in properties.items())
            (self.folder / "etc" / f"{name}.properties").write_text(lines)
