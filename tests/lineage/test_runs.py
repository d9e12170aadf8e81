import pytest

from tests.harness.events import at, ends, event, jobs, lineage, outside
from tests.harness.gateway import names

A, B, C, X, Y = map(outside, "abcxy")
DROP = {"lifecycleStateChange": {"lifecycleStateChange": "DROP"}}
DAY = 24


def runs(client, name="j", arguments="first: 20"):
    fields = f"""runs({arguments}) {{ totalCount nodes {{
        runId state startedAt endedAt }} pageInfo {{ endCursor }} }}"""
    return jobs(client, fields)[name]["runs"]


def test_a_runs_events_add_up_and_a_late_start_does_not_reopen_it(gateway):
    gateway.admin.post(event("j", [], [X], hour=2, run="r"))
    gateway.admin.post(event("j", [A], [], hour=1, kind="START", run="r", parent="flow"))
    gateway.admin.post(event("j", hour=3, kind="RUNNING", run="r"))

    assert runs(gateway.member)["nodes"] == [
        {"runId": "r", "state": "COMPLETED", "startedAt": at(1), "endedAt": at(2)}
    ]
    assert ends(gateway.member, "j") == (["a"], ["x"])
    assert jobs(gateway.member, "flow { name }") == {"j": {"name": "j", "flow": {"name": "flow"}}}


def test_runs_are_newest_first_by_event_time_and_page(gateway):
    kinds = {"RUNNING": "START", "FAILED": "FAIL", "ABORTED": "ABORT", "UNKNOWN": "OTHER"}
    gateway.admin.post(
        *(
            event("j", hour=hour // 2, kind=kind, run=f"r{hour}")
            for hour, kind in enumerate(kinds.values())
        )
    )
    gateway.admin.post(
        event("j", run="east") | {"eventTime": "2025-01-01T08:59:59.999999999+09:00"}
    )
    first = runs(gateway.member, arguments="first: 3")
    rest = runs(gateway.member, arguments=f'after: "{first["pageInfo"]["endCursor"]}"')

    assert names(first, "state") + names(rest, "state") == [*reversed(kinds), "COMPLETED"]
    assert (rest["totalCount"], rest["nodes"][-1]["endedAt"]) == (
        5,
        "2024-12-31T23:59:59.999999+00:00",
    )


HISTORIES = {
    "a later run replaces the inputs": ([([A], [X], "COMPLETE"), ([B], [X], "COMPLETE")], "b", "x"),
    "a failed run retires nothing": ([([A], [X], "COMPLETE"), ([B], [X], "FAIL")], "ab", "x"),
    "a running run adds": ([([A], [X], "COMPLETE"), ([B], [X], "START")], "ab", "x"),
    "a failure is forgotten": ([([A], [X], "FAIL"), ([B], [X], "COMPLETE")], "b", "x"),
    "an output left out stays": ([([A], [X, Y], "COMPLETE"), ([B], [X], "COMPLETE")], "ab", "xy"),
    "each output has its inputs": (
        [([A], [X], "COMPLETE"), ([B], [Y], "COMPLETE"), ([C], [Y], "COMPLETE")],
        "ac",
        "xy",
    ),
    "with no outputs the latest counts": ([([A], [], "COMPLETE"), ([B], [], "COMPLETE")], "b", ""),
    "an empty run erases nothing": ([([A], [], "COMPLETE"), ([], [], "COMPLETE")], "a", ""),
}


@pytest.mark.parametrize("history", HISTORIES)
def test_a_jobs_current_datasets_follow_its_runs(gateway, history):
    steps, inputs, outputs = HISTORIES[history]
    for hour, (read, written, kind) in enumerate(steps):
        gateway.admin.post(event("j", read, written, hour, kind))

    assert ends(gateway.member, "j") == (list(inputs), list(outputs))


def test_an_output_goes_after_others_have_written_it_for_30_days(gateway):
    gateway.admin.post(
        event("old", [A], [X]),
        event("new", [B], [X], 30 * DAY - 1),
        event("new", [B], [X], 40 * DAY, "FAIL"),
    )
    assert ends(gateway.member, "old")[1] == ["x"]
    gateway.admin.post(event("new", [B], [X], 30 * DAY))

    assert ends(gateway.member, "old")[1] == []


def test_an_output_goes_when_the_dataset_is_dropped_and_returns_when_written(gateway):
    gateway.admin.post(event("j", [A], [X]), event("drop", [], [outside("x", **DROP)], 1, "FAIL"))
    assert ends(gateway.member, "j")[1] == ["x"]
    gateway.admin.post(event("drop", [], [outside("x", **DROP)], 2))
    assert ends(gateway.member, "j")[1] == ends(gateway.member, "drop")[1] == []
    gateway.admin.post(event("j", [A], [X], 3))
    assert ends(gateway.member, "j")[1] == ["x"]
    gateway.admin.post({"eventTime": at(4), "dataset": outside("x", **DROP)})
    assert ends(gateway.member, "j")[1] == []


def test_a_job_event_declares_edges_and_is_no_run(gateway):
    gateway.admin.post(event("j", [A], [X]) | {"run": None})

    assert {edge["confidence"] for edge in lineage(gateway.member, {"name": "a"})["edges"]} == {
        "DECLARED"
    }
    assert runs(gateway.member)["totalCount"] == 0


def test_the_top_of_the_chain_is_the_flow_and_has_runs_of_its_own(gateway):
    gateway.admin.post(event("action", [A], [X], parent="app", jobType={"integration": "SPARK"}))
    first_id = jobs(gateway.member, "id")["action"]["id"]
    gateway.admin.post(
        event("app", parent="task"), event("dag", jobType={"integration": "AIRFLOW"})
    )
    gateway.admin.post(event("other", [B], parent="task", root="dag"))
    found = jobs(gateway.member, "urn platform flow { name runs { totalCount } }")

    assert sorted(found) == ["action", "app", "other"]
    assert all(job["flow"] == {"name": "dag", "runs": {"totalCount": 1}} for job in found.values())
    assert (found["action"]["platform"], found["action"]["urn"]) == (
        "spark",
        "urn:li:dataJob:(urn:li:dataFlow:(airflow,dag,etl),action)",
    )
    assert gateway.member.listed("DATA_FLOW", field="name") == ["dag"]
    assert gateway.member.get({"id": first_id}, "name") == {"name": "action"}


def test_a_parent_is_also_a_job_only_if_it_has_datasets(gateway):
    gateway.admin.post(event("child", [A], parent="app"), event("app"))
    assert sorted(jobs(gateway.member)) == ["child"]
    gateway.admin.post(event("app", [B], [Y], hour=1))

    assert ends(gateway.member, "app") == (["b"], ["y"])
    assert gateway.member.listed("DATA_FLOW", field="name") == ["app"]


def test_the_statements_for_an_event_do_not_grow_with_the_jobs_history(gateway):
    def statements_for(hour):
        with gateway.recording_statements() as statements:
            gateway.admin.post(event("j", [A], [X], hour))
        return len(statements)

    for hour in range(3):
        gateway.admin.post(event("j", [A], [X], hour))
    early = statements_for(3)
    gateway.admin.post(*(event("j", [A], [X], hour) for hour in range(4, 1203)))

    assert statements_for(1203) == early
    assert runs(gateway.member)["totalCount"] == 1204
