"""Superset's API when it misbehaves. test_superset_server.py has the real one."""

import pytest

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.sources.superset import server as superset_server
from lakegraph.sources.superset.source import SUPERSET
from tests.services.superset import SupersetDouble
from tests.sources.reading import Reading
from tests.sources.superset_content import chart, fed, key, shop
from tests.sources.test_superset_export import EDGES


@pytest.fixture
def server():
    with SupersetDouble(shop()) as double:
        yield double


def read(server, **settings):
    return Reading(SUPERSET, **server.settings | settings)


def at(ending, reply, times=1000):
    """A fault for the paths that end so. `reply` may be a function that is called first."""
    left = iter(range(times))

    def fault(request):
        if request.path.endswith(ending) and next(left, None) is not None:
            return reply() if callable(reply) else reply
        return None

    return fault


def posted(server):
    return [request.parts[-1] for request in server.requests if request.method == "POST"]


def test_an_expired_token_is_refreshed(server):
    server.fault = at("/chart/6", server.tokens.clear, times=1)
    assert fed(read(server, provider="ldap")) == EDGES
    assert posted(server) == ["login", "refresh"]
    assert server.requests[0].json["provider"] == "ldap"


def test_a_refused_refresh_leads_to_a_new_login(server):
    server.fault = at("/chart/6", lambda: server.tokens.clear() or server.refresh_tokens.clear(), 1)
    assert fed(read(server)) == EDGES
    assert posted(server) == ["login", "refresh", "login"]


def test_the_rate_limit_is_waited_out_though_the_token_expires_meanwhile(server, monkeypatch):
    monkeypatch.setattr(superset_server, "RATE_WINDOW_SECONDS", 0.01)
    server.fault = at("/chart/6", lambda: server.tokens.clear() or (429, {}), times=2)
    assert fed(read(server)) == EDGES
    assert posted(server) == ["login", "refresh"]


def test_a_renewed_token_that_expires_in_a_wait_is_renewed_again(server, monkeypatch):
    monkeypatch.setattr(superset_server, "RATE_WINDOW_SECONDS", 0.01)
    replies = iter([(401, {}), (429, {})])
    server.fault = at("/chart/6", lambda: server.tokens.clear() or next(replies), times=2)
    assert fed(read(server)) == EDGES
    assert posted(server) == ["login", "refresh", "refresh"]


def test_a_list_is_read_again_if_an_edit_moves_a_row_between_its_pages(server):
    def edit(request):
        if request.path.endswith("/chart/") and "page:1" in request.query["q"]:
            server.entries, server.fault = {8: server.entries[8]} | server.entries, None

    server.fault = edit
    assert fed(read(server)) == EDGES


@pytest.mark.parametrize(
    ("ending", "reply", "complaint"),
    [
        ("/chart/", (200, {"count": 4, "result": [{"id": 5}]}), "do not add up"),
        ("/chart/", (200, {"count": 4, "result": []}), "do not add up"),
        ("/dashboard/", (200, {"message": "Hello"}), "not a list"),
        ("/dashboard/", (200, b"<html>"), "not JSON"),
        ("/dashboard/", (403, {}), "403"),
        ("/chart/6", (200, {}), "no result"),
        ("/chart/6", (401, {}), "401"),
        ("/login", (200, {}), "no token"),
        ("/users/", (500, {}), "500"),
        ("/connection", (500, {}), "500"),
    ],
)
def test_a_reply_that_cannot_be_trusted_fails_the_reading(server, ending, reply, complaint):
    server.fault = at(ending, reply)
    with pytest.raises(DependencyUnavailable, match=complaint):
        read(server)


def test_a_failing_dataset_holds_only_its_charts_and_their_dashboards(server):
    server.fault = at("/dataset/3", (500, {}))
    reading = read(server)

    assert {problem.part: problem.is_minor for problem in reading.problems} == {
        "dataset/3": False,
        f"chart/{key('Spenders')}": True,
        f"dashboard/{key('Sales')}": True,
    }
    assert {b for (_, b), columns in fed(reading).items() if columns} == {"Revenue", "Open", "Ids"}


def test_a_chart_that_is_deleted_meanwhile_does_not_fail_the_sync(server):
    server.fault = at("/chart/6", (404, {}))
    assert {problem.is_minor for problem in read(server).problems} == {True}


def test_a_server_that_fails_for_every_chart_is_given_up_on(server):
    server.entries |= {number: chart(f"Chart {number}") for number in range(20, 50)}
    server.fault = lambda request: request.parts[-1].isdecimal() and (500, {})
    with pytest.raises(DependencyUnavailable, match="500"):
        read(server)


def test_an_account_that_sees_nothing_retires_nothing(server):
    server.entries.clear()
    (problem,) = read(server).problems
    assert (problem.is_minor, problem.part, "roles" in problem.cause) == (False, None, True)
