import re

import pytest

from gateway.config import Sections, load_config
from lakegraph.connectors.config import DirectEngineOptions
from lakegraph.connectors.contract import CONNECTORS
from lakegraph.sources.registry import SOURCE_KINDS
from tests.conftest import ROOT
from tests.harness.command import invoke

TRINO = '[engines.w]\nkind = "trino"\nurl = "https://trino.example"\n'
LAKE = '[engines.my-Lake]\nkind = "lake"\npath = "./warehouse"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[polcy]\nx = 1", "polcy: there is no such key. The nearest is `policy`."),
        (
            "[policy]\ninternal_schema = []",
            "policy.internal_schema: there is no such key. The nearest is `internal_schemas`.",
        ),
        (
            TRINO + 'service_usr = "u"',
            "engines.w.service_usr: there is no such key. The nearest is `service_user`.",
        ),
        (
            LAKE + '[[engines.my-Lake.grants]]\nusers = ["u"]\ntables = ["*"]\nhide_column = []',
            "grants.0.hide_column: there is no such key. The nearest is `hide_columns`.",
        ),
        (LAKE + '[[engines.my-Lake.grants]]\ntables = ["*"]', "grants.0: names nobody"),
        (
            LAKE + '[[engines.my-Lake.grants]]\nusers = ["u"]\ntables = ["raw"]',
            "must be `schema.table`",
        ),
        (
            '[engines.w]\nkind = "presto"',
            "engines.w: The kind 'presto' is unknown. Installed kinds: clickhouse, flightsql,",
        ),
        ('[engines.w]\nkind = "lake"', "engines.w.path: this key is required."),
        (TRINO.replace("https", "http"), "url must use https"),
        (TRINO.replace("//", "//u:hunter2@"), "must not hold a user name or password"),
        (TRINO + 'service_token = "hunter2"\nservice_password = "hunter2"', "set only one of"),
        (TRINO + 'ca_file = "nope.pem"', "there is no file"),
        ('[auth]\nissuer = "http://sso.example"\naudience = "a"', "auth.issuer: must use https"),
        ('[auth]\nissuer = "https://sso.example"', "needs an audience"),
        ('[auth]\nalgorithms = ["none"]', "auth.algorithms.0"),
        ('[store]\nurl = "mysql://u:hunter2@db/x"', "store.url: must start with"),
        ("[limits]\ndepth = 0", "limits.depth: Input should be greater than 0."),
        ("[store]\n\nurl = oops", "line 3"),
    ],
)
def test_a_bad_config_names_the_file_the_key_and_the_cause(tmp_path, text, cause):
    file = tmp_path / "bad.toml"
    file.write_text(text)
    status, output = invoke("sync", "--config", file)

    assert status == 2
    assert output.startswith(f"lakegraph: {file}: ")
    assert cause in output
    assert "hunter2" not in output


def test_a_missing_file_is_an_error_only_when_it_was_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert load_config(None).engines == {}
    assert "nope.toml: The file cannot be read" in invoke("doctor", "--config", "nope.toml")[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_start_at_the_files_folder_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes(LAKE.replace("\n", "\r\n").encode(encoding))
    config = load_config(tmp_path / "c.toml")

    assert config.engines["my-Lake"].settings.path == tmp_path / "warehouse"
    assert config.store.url.get_secret_value() == f"sqlite:///{tmp_path}/lakegraph.db"
    assert config.auth.key_file == tmp_path / "lakegraph.key"


def test_any_key_can_come_from_the_environment(tmp_path):
    (tmp_path / "c.toml").write_text(LAKE + TRINO + "[limits]\ndepth = 5")
    config = load_config(
        tmp_path / "c.toml",
        {
            "LAKEGRAPH_LIMITS__DEPTH": "7",
            "LAKEGRAPH_ENGINES__MY_LAKE__WORKSPACES": '["red"]',
            "LAKEGRAPH_ENGINES__W__SERVICE_PASSWORD": "123456",
            "LAKEGRAPH_PORT": "tcp://10.0.0.1:80",
        },
    )

    assert (config.limits.depth, config.engines["my-Lake"].options.workspaces) == (7, ("red",))
    assert config.engines["w"].settings.service_password.get_secret_value() == "123456"
    assert "123456" not in repr(config)


def test_every_key_is_documented():
    def keys(model):
        schema = model.model_json_schema()
        return {
            key
            for each in (schema, *schema.get("$defs", {}).values())
            for key in each.get("properties", ())
        }

    models = [
        Sections,
        DirectEngineOptions,
        *(SOURCE_KINDS.load(name).settings for name in SOURCE_KINDS.names()),
        # The support matrix has the keys of the other connectors.
        *(CONNECTORS.load(name).settings for name in ("lake", "trino")),
    ]
    documented = set(
        re.findall(r"`\[*(\w+)", (ROOT / "docs/reference/configuration.md").read_text())
    )

    assert set().union(*map(keys, models)) - documented == set()
