"""Names with no host, an admin's merges, and the names that match no table."""

from itertools import permutations

from tests.harness.events import METASTORE, arrows, dataset, event, outside, resolve
from tests.harness.gateway import only_error, ref
from tests.harness.lakehouse import urn

ORDERS = "lake.raw.orders"
UNMATCHED = """query($reason: UnmatchedReason, $after: String) {
    unmatchedNames(reason: $reason, first: 2, after: $after) { pageInfo { hasNextPage endCursor }
        nodes { reason dataset { qualifiedName } candidates { qualifiedName } } } }"""


def aliases(client, subject):
    found = client.get(subject, "aliases { name reason }", "Dataset")["aliases"]
    return {alias["name"]: alias["reason"] for alias in found}


def test_a_name_with_no_host_joins_the_only_hosted_one_in_any_order(gateway):
    hostless, hosted, rival = (
        dataset("shop.public.t", namespace)
        for namespace in ("postgres", "postgres://one:5432", "postgres://two:5432")
    )
    for number, order in enumerate(permutations([hostless, hosted])):
        admin = gateway.user("ada", "platform_admin", workspace=f"w{number}")
        for each in order:
            admin.post(event(each["namespace"], [each]))
        assert admin.listed("DATASET").count("shop.public.t") == 1

        admin.post(event("rival", [rival]))
        assert admin.listed("DATASET").count("shop.public.t") == 3


def test_an_admin_undoes_a_wrong_symlink_and_it_stays_undone(gateway):
    admin = gateway.admin
    wrong = dataset("exports/x", "s3://files", "raw.orders")
    admin.post(event("j", [outside("a")], [wrong], 0))
    admin.sync()
    assert "symlink" in aliases(admin, ORDERS)["s3://files/exports/x"]

    admin.mutate("removeAlias", ORDERS, alias="s3://files/exports/x")
    admin.post(event("j", [outside("a")], [wrong], 1))
    gateway.call(gateway.installation.store.write, gateway.installation.entity_resolver.rebuild)

    assert arrows(admin, ORDERS) == []
    assert arrows(admin, {"name": "postgres.a"}) == ["a > j", "j > files/exports/x"]
    admin.mutate("mergeDatasets", ORDERS, other={"name": "s3://files/exports/x"})
    assert arrows(admin, ORDERS) == ["a > j", "j > raw.orders"]


def test_a_merge_by_hand_joins_all_and_its_undoing_gives_each_its_own_back(gateway):
    admin, copy = gateway.admin, {"name": "postgres.copy"}
    admin.post(event("j", [outside("copy")], [outside("b")]))
    admin.mutate("addTags", copy, tags=["theirs"])
    admin.mutate("addTags", ORDERS, tags=["ours"])
    old_id = admin.get(copy, "id")["id"]

    merged = admin.mutate("mergeDatasets", copy, "dataset { urn }", other=ref(ORDERS))
    assert merged["dataset"] == admin.get({"id": old_id}) == {"urn": urn("raw.orders")}
    assert admin.tags(ORDERS) == ["ours", "theirs"]
    (alias,) = aliases(admin, ORDERS).items()
    assert alias[1] == "An admin merged the two."

    admin.mutate("removeAlias", ORDERS, alias=alias[0])
    assert (admin.tags(ORDERS), admin.tags({"id": old_id})) == (["ours"], ["theirs"])
    assert arrows(admin, ORDERS) == []


def test_what_cannot_be_merged_or_parted_is_refused(gateway):
    admin = gateway.admin
    admin.post(event("j", ["raw.orders"], [outside("b")]))
    admin.sync()
    (own,) = aliases(admin, ORDERS)

    def code(client, mutation, **given):
        return only_error(client.mutation_reply(mutation, ORDERS, **given))["code"]

    assert code(admin, "mergeDatasets", other=ref("lake.curated.orders")) == "CONFLICT"
    assert code(admin, "removeAlias", alias=own) == "CONFLICT"
    assert code(admin, "removeAlias", alias="nothing") == "NOT_FOUND"
    steward = gateway.user("sam", "steward")
    assert code(steward, "mergeDatasets", other={"name": "postgres.b"}) == "FORBIDDEN"
    assert resolve(admin, METASTORE, "raw.orders") == urn("raw.orders")


def test_unmatched_names_are_reported_with_the_tables_that_they_may_mean(gateway):
    admin = gateway.admin
    admin.sync()
    strays = ["raw.odrers", outside("shop.raw.orders"), dataset("x", "s3://files")]
    admin.post(event("j", ["raw.orders", "cogrion_system.gone", *strays]))

    first = admin.ask(UNMATCHED)
    rest = admin.ask(UNMATCHED, after=first["pageInfo"]["endCursor"])

    assert {
        each["dataset"]["qualifiedName"]: (each["reason"], *each["candidates"])
        for each in first["nodes"] + rest["nodes"]
    } == {
        "raw.odrers": ("NOT_LISTED",),
        "shop.raw.orders": ("OTHER_SYSTEM", {"qualifiedName": ORDERS}),
        "files/x": ("OTHER_SYSTEM",),
    }
    assert len(admin.ask(UNMATCHED, reason="NOT_LISTED")["nodes"]) == 1
    assert gateway.member.error(UNMATCHED)["code"] == "FORBIDDEN"
