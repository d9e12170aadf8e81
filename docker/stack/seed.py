"""Seeds the Compose stack: `files` and `listener` before Trino starts, and `load` once all is up.

Each runs in the folder of lakegraph.toml, and does nothing the second time.
"""

import asyncio
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.cli.init import LISTENER_FILE, write_listener_file
from gateway.config import Config, load_config
from gateway.demo.build import ADMIN, load_files, write_files
from gateway.demo.steps import open_steps
from gateway.demo.tables import TABLES
from lakegraph.connectors.trino.client import TrinoClient
from lakegraph.connectors.trino.settings import TrinoSettings

DEMO = Path("demo").resolve()
# With no token of their own, Trino is asked to let the service account act for them.
ABSENT_ADMIN = replace(ADMIN, is_impersonated=True)


def files() -> None:
    shutil.rmtree(DEMO, ignore_errors=True)
    (DEMO / "metastore").mkdir(parents=True)
    write_files(DEMO)
    _write_certificate()


def listener() -> None:
    config, file = load_config(None), DEMO / LISTENER_FILE
    # The gateway is in Keycloak's network.
    asyncio.run(write_listener_file(config, file, "http://keycloak:8000", "trino"))


def load() -> None:
    config = load_config(None)
    engine = config.engines["trino"]
    with closing(TrinoClient(cast("TrinoSettings", engine.settings), engine.context)) as trino:
        asyncio.run(_register_tables(trino))
    asyncio.run(_load_files(config))


async def _load_files(config: Config) -> None:
    async with open_steps(config, DEMO, ABSENT_ADMIN) as steps:
        await load_files(steps)


async def _register_tables(trino: TrinoClient) -> None:
    for schema, table in (name.split(".") for name in TABLES):
        await trino.run(ABSENT_ADMIN, f"CREATE SCHEMA IF NOT EXISTS lake.{schema}", writes=True)
        if [table] not in await trino.run(ABSENT_ADMIN, f"SHOW TABLES FROM lake.{schema}"):
            location = (DEMO / "warehouse" / schema / table).as_uri()
            call = f"CALL lake.system.register_table('{schema}', '{table}', '{location}')"
            await trino.run(ABSENT_ADMIN, call, writes=True)


def _write_certificate() -> None:
    """Self-signed, so that no private key is kept in the repository."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "trino")])
    hosts = x509.SubjectAlternativeName([x509.DNSName("trino"), x509.DNSName("localhost")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(hosts, critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (DEMO / "trino.pem").write_bytes(certificate)
    (DEMO / "trino-key.pem").touch(0o600)
    (DEMO / "trino-key.pem").write_bytes(private + certificate)


if __name__ == "__main__":
    step = {"files": files, "listener": listener, "load": load}[sys.argv[1]]
    if not (done := DEMO / f".{step.__name__}").exists():
        step()
        done.touch()
