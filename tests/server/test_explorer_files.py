"""How the explorer is served and packaged. `tests/explorer` uses it in a browser."""

import subprocess
import sys
import zipfile

import pytest

from gateway.routes import explorer
from tests.conftest import ROOT

HTML = {"Accept": "text/html"}


@pytest.fixture
def built(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "BUILT", tmp_path / "static")
    return tmp_path / "static"


def policy_of(page):
    directives = page.headers["Content-Security-Policy"].split("; ")
    return dict(directive.split(" ", 1) for directive in directives)


def test_without_a_build_the_api_runs_and_each_page_says_how_to_get_one(built, launch):
    gateway = launch()

    for path in ("/", "/entity", "/graphql"):
        assert "make explorer" in gateway.http.get(path, headers=HTML).text
    assert gateway.http.get("/assets/index.js").status_code == 404
    assert gateway.member.ask("{ viewer { username } }") == {"username": "mel"}


def test_a_page_is_never_kept_and_its_assets_always(built, launch):
    (built / "assets").mkdir(parents=True)
    (built / "assets/index-1.js").write_text("0;" * 1000)
    (built / "graphiql.html").write_text("{{nonce}}")
    http = launch().http

    first, second = (http.get("/graphql", headers=HTML) for _ in range(2))
    script = http.get("/assets/index-1.js")

    assert first.headers["Cache-Control"] == "no-store"
    assert policy_of(first)["style-src"] == f"'self' 'nonce-{first.text}'"
    assert first.text != second.text
    assert "immutable" in script.headers["Cache-Control"]
    assert script.headers["Content-Encoding"] == "gzip"
    assert http.get("/assets/%2e%2e/graphiql.html").status_code == 404


def test_the_policy_lets_a_page_reach_only_the_gateway_and_the_issuer_of_its_client(launch, issuer):
    auth = {"issuer": issuer.url, "audience": "lakegraph"}
    client = {"client_id": "explorer", "client_origins": ["https://tokens.example.com/oauth"]}

    without, with_client = (policy_of(launch(auth=a).http.get("/")) for a in (auth, auth | client))

    assert without["default-src"] == without["frame-ancestors"] == "'none'"
    assert without["script-src"] == without["connect-src"] == "'self'"
    assert with_client["connect-src"].split() == [
        "'self'",
        issuer.url.removesuffix("/realms/main"),
        "https://tokens.example.com",
    ]


def test_a_wheel_is_built_without_node_and_takes_no_files_that_were_compiled_before(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    done = subprocess.run(command, cwd=ROOT, env={"PATH": ""}, capture_output=True, text=True)

    assert "The explorer is left out" in done.stdout + done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "gateway/routes/no_explorer.html" in wheel.namelist()
        assert not [name for name in wheel.namelist() if name.startswith("gateway/static")]


def test_a_browser_at_an_unknown_address_gets_the_app_and_other_clients_do_not(built, launch):
    built.mkdir()
    (built / "index.html").write_text("The app")
    http = launch().http

    def opened(path):
        page = http.get(path, headers=HTML, follow_redirects=True)
        return page.status_code, page.url.raw_path.decode(), page.text

    assert opened("/nowhere") == (404, "/nowhere", "The app")
    assert opened("/no/such%2F/page") == (404, "/not-found", "The app")
    assert opened("/search/?q=a") == (200, "/search?q=a", "The app")
    assert http.get("/nowhere").text == http.post("/nowhere", headers=HTML).text == "Not Found"
