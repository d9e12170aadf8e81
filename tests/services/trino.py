"""A real Trino: Delta, Iceberg and Hive on one metastore, with HTTPS, logins and access rules."""

import hashlib
import json
import os
import signal
import ssl
from contextlib import contextmanager

import httpx
import requests
import trino
from requests.adapters import HTTPAdapter

from tests.services.certificates import write_certificate
from tests.services.install import installed
from tests.services.process import Process, eventually, free_port

PLUGINS = ("delta-lake", "hive", "iceberg", "memory", "password-authenticators")
PASSWORD = "correct horse"
# For many small queries on few cores.
JVM_FLAGS = (
    "-Xms1G",
    "-Xmx2G",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    # With only the first compiler the default is 48 MB, so code is evicted and compiled again.
    "-XX:ReservedCodeCacheSize=256M",
    # Each time that the loaded classes outgrow this, the whole heap is collected.
    "-XX:MetaspaceSize=512M",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    # Huge pages are a flag of Linux only.
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UseTransparentHugePages",
)
# Fewer stages, drivers and internal requests for each query. None changes an answer.
FOR_ONE_SMALL_NODE = {
    "task.concurrency": 1,
    "task.max-writer-count": 1,
    "task.scale-writers.enabled": "false",
    "task.per-operator-cpu-timer-enabled": "false",
    "task.statistics-cpu-timer-enabled": "false",
    "scale-writers": "false",
    "redistribute-writes": "false",
    "distributed-sort": "false",
    "enable-dynamic-filtering": "false",
    "exchange.acknowledge-pages": "false",
    "failure-detector.enabled": "false",
    "statistics-precalculation-for-pushdown.enabled": "false",
    # Trino looks through every task and query that it remembers, several times a second.
    "task.info.max-age": "10s",
    "query.min-expire-age": "2m",
}


class Coordinator:
    """One node. A subclass has `url` and `run`, and says whether it `_is_starting`."""

    def __init__(self, folder, plugins):
        self.prefix = installed("trino")
        self.folder = folder
        self.port = free_port()
        self.environment = {}
        for name in ("etc/catalog", "plugin"):
            (folder / name).mkdir(parents=True)
        for plugin in plugins:
            (folder / "plugin" / plugin).symlink_to(
                self.prefix / "opt/trino-server/plugin" / plugin
            )

    def start(self):
        java = [self.prefix / "bin/java", *JVM_FLAGS]
        node = ["environment=test", "bind-ip=127.0.0.1", "internal-address=127.0.0.1"]
        command = [
            *java,
            *("-cp", f"{self.prefix}/opt/trino-server/lib/*", "-Dconfig=etc/config.properties"),
            *(f"-Dnode.{setting}" for setting in node),
            "io.trino.server.TrinoServer",
        ]
        log, environment = self.folder / "trino.log", os.environ | self.environment
        self.process = Process(command, log, cwd=self.folder, env=environment)
        self.process.wait_until(self._answers, seconds=240)

    def stop(self):
        self.process.stop(signal.SIGKILL)

    def _answers(self):
        try:
            if self._is_starting():
                return False
            return self.run("SELECT count(*) FROM system.runtime.nodes") == [[1]]
        except (httpx.HTTPError, ValueError, trino.exceptions.Error, trino.exceptions.HttpError):
            return False

    def _config(self, http_port):
        return {
            "coordinator": "true",
            "plugin.dir": self.folder / "plugin",
            "discovery.uri": f"http://127.0.0.1:{http_port}",
            "http-server.http.port": http_port,
            "http-server.log.enabled": "false",
            **FOR_ONE_SMALL_NODE,
        }

    def _write(self, files):
        for name, properties in files.items():
            lines = "".join(f"{key}={value}\n" for key, value in properties.items())
            (self.folder / "etc" / f"{name}.properties").write_text(lines)


class Trino(Coordinator):
    def __init__(self, folder, issuer, s3, rules):
        super().__init__(folder, PLUGINS)
        self.issuer = issuer
        self.metastore = folder / "metastore"
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file, keystore = write_certificate(folder)
        # Shared by every connection, since a TLS handshake costs Trino more than a small query.
        self._sockets = HTTPAdapter()
        self._configure(keystore, s3)
        self.set_rules(rules)
        self.start()

    def stop(self):
        super().stop()
        self._sockets.close()

    @property
    def dbt_login(self):
        return {"method": "jwt", "jwt_token": self.issuer.token("root"), "cert": str(self.ca_file)}

    def set_rules(self, rules):
        draft = self.folder / "etc/rules.draft"
        draft.write_text(json.dumps(rules))
        draft.replace(self.folder / "etc/rules.json")

    def run(self, sql, user="root", **defaults):
        """`defaults` are the session's `catalog` and `schema`."""

        def answered():
            try:
                with self.connected(user, **defaults) as connection:
                    return [connection.cursor().execute(sql).fetchall()]
            except trino.exceptions.TrinoQueryError as error:
                # For some seconds after its start, the node may not have announced its catalogs.
                if error.error_name != "NO_NODES_AVAILABLE":
                    raise

        return eventually(answered, 60)[0]

    @contextmanager
    def connected(self, user, **defaults):
        session = requests.Session()
        session.trust_env, session.verify = False, str(self.ca_file)
        session.mount(self.url, self._sockets)
        auth = trino.auth.JWTAuthentication(self.issuer.token(user))
        # Closing it would close the shared sockets.
        yield trino.dbapi.connect(self.url, user=user, auth=auth, http_session=session, **defaults)

    def _is_starting(self):
        trust = ssl.create_default_context(cafile=self.ca_file)
        return httpx.get(f"{self.url}/v1/info", verify=trust).json()["starting"]

    def _configure(self, keystore, s3):
        self.metastore.mkdir()
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000, 64).hex()
        (self.folder / "etc/passwords").write_text(f"some:1000:{b'salt'.hex()}:{hashed}\n")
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
                **self._config(free_port()),
                "http-server.https.enabled": "true",
                "http-server.https.port": self.port,
                "http-server.https.keystore.path": keystore,
                "http-server.authentication.type": "JWT,PASSWORD",
                "http-server.authentication.jwt.key-file": f"{self.issuer.url}/certs",
                "http-server.authentication.jwt.principal-field": "preferred_username",
                "internal-communication.shared-secret": "only-for-tests",
            },
            "access-control": {
                "access-control.name": "file",
                "security.config-file": self.folder / "etc/rules.json",
                "security.refresh-period": "200ms",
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
        self._write(files)
