"""What can be checked of docker/ with no Docker engine: that its files agree with each other."""

import json
import re
import runpy
import shutil
import tomllib

import javaproperties
import pytest
import yaml

from gateway.config import load_config
from gateway.demo.build import PEOPLE
from tests.conftest import ROOT
from tests.harness.command import invoke

DOCKER = ROOT / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


@pytest.fixture
def config(tmp_path, monkeypatch):
    """As loaded after the first step of seeding."""
    shutil.copy(DOCKER / "stack/lakegraph.toml", tmp_path)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(DOCKER / "stack/seed.py"))["files"]()
    return load_config(None)


def test_the_config_loads_and_agrees_with_the_realm_and_with_trino(config, tmp_path):
    realm = json.loads((DOCKER / "stack/lakegraph-realm.json").read_text())
    clients = {client["clientId"]: client for client in realm["clients"]}
    users = {user["username"]: user for user in realm["users"]}
    properties = (DOCKER / "stack/trino/config.properties").read_text()
    trino = dict(re.findall(r"^http-server\.(\S+?)=(.*)", properties, re.MULTILINE))
    auth, engine = config.auth, config.engines["trino"].settings

    assert all(source.path.exists() for source in config.sources.values())
    assert (tmp_path / trino["https.keystore.path"].removeprefix("/var/lib/lakegraph/")).exists()
    issuer = f"{SERVICES['keycloak']['environment']['KC_HOSTNAME']}/realms/{realm['realm']}"
    assert auth.issuer == trino["authentication.jwt.required-issuer"] == issuer
    assert auth.audience == trino["authentication.jwt.required-audience"]
    for client in clients.values():
        assert client["protocolMappers"][0]["config"]["included.custom.audience"] == auth.audience
    assert clients[auth.client_id]["attributes"]["pkce.code.challenge.method"] == "S256"
    service = clients[users[engine.service_user]["serviceAccountClientId"]]
    assert service["clientId"] == engine.service_client.client_id
    assert service["secret"] == engine.service_client.client_secret.get_secret_value()
    for person in PEOPLE.values():
        user = users[person.username]
        assert user["realmRoles"] == list(person.roles)
        assert user["groups"] == [f"/{group}" for group in person.groups]


def test_trino_is_given_a_listener_file_with_a_key_and_the_gateways_address(config, tmp_path):
    """The stack's PostgreSQL and Valkey are left out."""
    file = tmp_path / "lakegraph.toml"
    file.write_text(re.sub(r'(?m)^url = "(postgresql|redis):.*', "", file.read_text()))
    runpy.run_path(str(DOCKER / "stack/seed.py"))["listener"]()
    trino = javaproperties.loads((DOCKER / "stack/trino/config.properties").read_text())
    file = tmp_path / trino["event-listener.config-files"].removeprefix("/var/lib/lakegraph/")
    listener = javaproperties.loads(file.read_text())

    host = SERVICES["lakegraph"]["network_mode"].removeprefix("service:")
    address = listener["http-event-listener.connect-ingest-uri"]
    assert address == f"http://{host}:8000/api/v1/trino/trino/events"
    assert "listener" in SERVICES["trino"]["depends_on"]
    assert "trino-events" in invoke("key", "list")[1]


def test_mounted_files_exist_and_ports_are_on_loopback():
    mounts, ports = (
        [each for service in SERVICES.values() for each in service.get(key, ())]
        for key in ("volumes", "ports")
    )
    files = [DOCKER / mount.split(":")[0] for mount in mounts if mount.startswith(".")]

    assert files and all(file.exists() for file in files)
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_image_is_given_all_that_it_is_built_from():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, wheel = pyproject["project"], pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]
    dockerfile = (DOCKER / "Dockerfile").read_text()
    sent = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    pins = re.findall(r"--constraint (\S+)", dockerfile)
    extras = re.search(r"ARG EXTRAS=(.*)", dockerfile)[1].split(",")

    assert {*wheel["packages"], project["readme"], *project["license-files"], *pins} <= set(sent)
    assert set(extras) <= project["optional-dependencies"].keys()
