import logging

import pytest
from graphql import build_client_schema, get_introspection_query, is_specified_scalar_type

from tests.harness.gateway import only_error

VIEWER = "{ viewer { username } }"


@pytest.fixture
def member(launch):
    return launch().member


def post(client, headers=None, **body):
    return client.http.post("/graphql", headers=client.headers | (headers or {}), **body)


def nested(depth):
    """A valid query of that depth."""
    inner = "name"
    for _ in range(depth - 3):
        inner = f"fields {{ {inner} }}"
    return (
        f'{{ table(catalog: "c", schema: "s", name: "t") {{ column(path: "p") {{ {inner} }} }} }}'
    )


def test_introspection_passes_the_limits_and_everything_has_a_description(member):
    schema = build_client_schema(member.reply(get_introspection_query())["data"])
    types = [
        t
        for name, t in schema.type_map.items()
        if not name.startswith("__") and not is_specified_scalar_type(t)
    ]
    members = {
        f"{type_.name}.{name}": each
        for type_ in types
        for name, each in (getattr(type_, "fields", None) or getattr(type_, "values", {})).items()
    }
    arguments = {
        f"{owner}({name})": each
        for owner, field in members.items()
        for name, each in getattr(field, "args", {}).items()
    }

    assert [
        name
        for name, each in ({t.name: t for t in types} | members | arguments).items()
        if not each.description
    ] == []
    assert "`READ_QUALITY`" in members["Table.qualityConfig"].description


def test_depth_is_limited_through_fragments_too(member):
    assert member.ask(nested(20)) is None
    assert member.error(nested(21))["limit"] == "depth"
    fragments = "".join(
        f"fragment f{n} on Column {{ fields {{ ...f{n + 1} }} }}" for n in range(18)
    )
    query = (
        nested(3).replace("{ name }", "{ ...f0 }") + fragments + "fragment f18 on Column { name }"
    )
    assert member.error(query)["limit"] == "depth"
    assert member.error("{ a " * 3000)["limit"] == "depth"


def test_aliases_are_counted_wherever_their_fragment_is_spread(member):
    def aliases(count):
        return " ".join(f"a{number}: username" for number in range(count))

    assert len(member.ask(f"{{ viewer {{ {aliases(100)} }} }}")) == 100
    assert member.error(f"{{ viewer {{ {aliases(101)} }} }}")["limit"] == "aliases"
    twice = (
        f"{{ x: viewer {{ ...f }} y: viewer {{ ...f }} }} fragment f on Viewer {{ {aliases(50)} }}"
    )
    assert member.error(twice)["limit"] == "aliases"


def test_a_long_query_or_body_is_refused(member):
    assert member.error("{ viewer { " + "username " * 20_000 + "} }")["limit"] == "query_tokens"
    for body in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        reply = post(member, {"Content-Type": "application/json"}, content=body)
        assert (reply.status_code, only_error(reply.json())["limit"]) == (413, "body_bytes")


def test_objects_are_counted_as_the_request_runs(start):
    member = start(limits={"objects": 50}).member
    level = "tables { nodes { schema { %s } } }"
    query = '{ catalog(name: "lake") { schema(name: "curated") { %s } } }'

    assert member.ask(query % (level % (level % "name")))
    reply = member.reply(query % (level % (level % (level % (level % "name")))))
    assert "data" not in reply
    assert (only_error(reply)["code"], only_error(reply)["limit"]) == ("LIMIT_EXCEEDED", "objects")


@pytest.mark.parametrize(
    ("query", "variables"),
    [
        ("{ viewer {", {}),
        ("{ nope }", {}),
        ("{ viewer { ...a } } fragment a on Viewer { ...a }", {}),
        ('{ entity(ref: {id: "a", urn: "b"}) { id } }', {}),
        ("query($n: String!) { catalog(name: $n) { id } }", {"n": 1}),
        ('query($n: String = "x") { catalog(name: $n) { id } }', {"n": None}),
        (r'{ catalog(name: "\u0000") { id } }', {}),
        ("query A { __typename } query B { __typename }", {}),
        ("subscription { __typename }", {}),
    ],
)
def test_a_malformed_request_is_bad_input(member, query, variables):
    reply = member.reply(query, **variables)

    assert {error["extensions"]["code"] for error in reply["errors"]} == {"BAD_INPUT"}


def test_a_malformed_body_is_refused_with_its_cause(member):
    for body, status, cause in (
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, "not JSON"),
        ({"json": [{"query": VIEWER}]}, 400, "one JSON object"),
        ({"json": {"query": VIEWER, "variables": "x"}}, 400, "`variables`"),
        ({"data": {"query": VIEWER}}, 415, "application/json"),
    ):
        reply = post(member, **body)
        assert reply.status_code == status
        assert cause in only_error(reply.json())["message"]


def test_get_runs_queries_only(member):
    def get(query):
        return member.http.get("/graphql", params={"query": query}, headers=member.headers)

    assert get(VIEWER).json()["data"] == {"viewer": {"username": "mel"}}
    assert get("mutation { __typename }").status_code == 405


def test_the_newer_media_type_gets_a_400_for_a_request_that_did_not_run(member):
    accept = {"Accept": "application/graphql-response+json"}

    assert post(member, accept, json={"query": "{ nope }"}).status_code == 400
    assert post(member, json={"query": "{ nope }"}).status_code == 200
    assert (
        post(member, accept, json={"query": VIEWER})
        .headers["Content-Type"]
        .startswith(accept["Accept"])
    )


def test_an_unexpected_failure_is_masked_logged_and_spares_its_neighbours(gateway, caplog):
    async def fail(*_):
        raise RuntimeError("password=hunter2")

    gateway.installation.router.engines["lake"].client.list_catalogs = fail
    query = "{ viewer { username } catalogs { totalCount } }"
    reply = post(gateway.member, {"X-Request-Id": "trace-1"}, json={"query": query})

    assert reply.json()["data"] == {"viewer": {"username": "mel"}, "catalogs": None}
    assert reply.json()["errors"][0]["extensions"] == {
        "code": "INTERNAL",
        "retryable": False,
        "requestId": "trace-1",
    }
    assert "hunter2" not in reply.text
    assert reply.headers["X-Request-Id"] == "trace-1"
    assert [
        record.getMessage() for record in caplog.records if record.levelno == logging.ERROR
    ] == ["Request trace-1 failed unexpectedly"]


def test_a_browser_gets_a_page_and_probes_need_no_token(member):
    page = member.http.get("/graphql", headers={"Accept": "text/html"})

    assert (page.status_code, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert (
        member.http.get("/healthz").json() == member.http.get("/readyz").json() == {"status": "ok"}
    )
    assert member.http.get("/graphql").status_code == 401
