"""`lakegraph init`. What its files then do is tested with Trino, in tests/listener."""

import io
import stat

import javaproperties
import pytest

from gateway.config import load_config
from tests.harness.command import invoke

TRINO = ["--trino", "https://trino.example.com"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listener(folder):
    return javaproperties.loads((folder / "lakegraph-listener.properties").read_text())


def test_flags_give_a_config_that_loads_and_a_private_listener_file_with_a_new_key(tmp_path):
    flags = ["--engine", "eu-1", "--url", "http://lakegraph.internal:9000/"]
    flags += ["--issuer", "https://sso.example.com", "--service-user", 'a "b"']
    status, printed = invoke("init", *TRINO, *flags)
    config, properties = load_config(None), listener(tmp_path)

    assert status == 0 and "unencrypted" in printed
    assert (config.server.host, config.server.port) == ("0.0.0.0", 9000)
    assert (config.auth.issuer, config.auth.audience) == ("https://sso.example.com", "lakegraph")
    assert config.engines["eu-1"].settings.service_user == 'a "b"'
    address = properties["http-event-listener.connect-ingest-uri"]
    assert address == "http://lakegraph.internal:9000/api/v1/trino/eu-1/events"
    key = properties["http-event-listener.connect-http-headers"].removeprefix(
        "Authorization:Bearer "
    )
    assert key.startswith("lgk_") and key not in printed
    assert invoke("key", "list")[1].splitlines()[1].split()[:4] == [
        "eu-1-events",
        "-",
        "-",
        "ingester",
    ]
    assert stat.S_IMODE((tmp_path / "lakegraph-listener.properties").stat().st_mode) == 0o600


def test_with_no_flags_it_asks(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("https://trino.example.com\n\n\n\n"))

    assert invoke("init")[0] == 0
    config = load_config(None)
    assert config.engines["trino"].settings.url == "https://trino.example.com"
    assert (config.auth.issuer, config.server.host) == (None, "127.0.0.1")


def test_it_overwrites_nothing(tmp_path):
    (file := tmp_path / "lakegraph.toml").write_text("# mine")

    status, printed = invoke("init", *TRINO)
    assert status == 2 and "lakegraph.toml exists, and init overwrites nothing" in printed
    assert file.read_text() == "# mine"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--trino", "trino:8080"], "must be an http:// or https:// address"),
        ([*TRINO, "--url", "https://a\nevent-listener.name=other"], "--url must look like"),
        ([*TRINO, "--engine", "a/b"], "engines.a/b"),
        ([*TRINO, "--issuer", "http://sso.example.com"], "https"),
        ([*TRINO, "--config", "absent/lakegraph.toml"], "does not exist"),
    ],
)
def test_a_wrong_answer_is_named_and_leaves_no_file(tmp_path, flags, cause):
    status, printed = invoke("init", *flags)

    assert status == 2 and cause in printed
    assert list(tmp_path.iterdir()) == []
