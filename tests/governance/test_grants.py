"""A table's policies over GraphQL, and granting and revoking."""

import copy

from tests.access.edits import can, code_of
from tests.harness import lakehouse
from tests.harness.command import invoke, write_config
from tests.harness.stores import only_on, stores_in_turn
from tests.services.ranger import item

RAW, CUSTOMERS = "lake.raw.orders", "lake.curated.customers"
PERMISSIONS = """permissions {
    grants { principal { name } privileges columns isInherited policy { name scope } }
    masks { column type } rowFilters { expression } }"""


def access(client, mutation, subject, name="analyst"):
    principal = {"kind": "USER", "name": name}
    given = {"principal": principal, "privileges": ["SELECT"]}
    reply = client.mutation_reply(mutation, subject, "changed", **given)
    return code_of(reply) or reply["data"][mutation]["changed"]


def test_a_grant_shows_at_once_in_every_process_and_so_does_its_revocation(guarded):
    gateway, other = guarded(), guarded()
    assert other.analyst.get(RAW) is None

    assert [access(gateway.admin, "grantAccess", RAW) for _ in range(2)] == [True, False]
    assert other.analyst.tables("lake.raw") == ["orders"]
    assert [access(gateway.admin, "revokeAccess", RAW) for _ in range(2)] == [True, False]
    assert other.analyst.get(RAW) is None

    def logged(client):
        log = client.ask("{ changes { nodes { action actor before after } } }")["nodes"]
        return [tuple(each.values()) for each in log if each["actor"]]

    what = {"principal": {"kind": "USER", "name": "analyst"}, "privileges": ["SELECT"]}
    assert logged(gateway.admin) == [
        ("ACCESS_GRANTED", "ada", None, what),
        ("ACCESS_REVOKED", "ada", what, None),
    ]
    assert logged(gateway.member) == []


def test_wider_policies_are_marked_and_nothing_hidden_is_told(guarded, ranger):
    readers = [item("select", groups=["sales"])]
    ranger.add_policy(
        "lake.curated.*.*", allow=[item("select", groups=["bi"])], name="salaries too"
    )
    ranger.add_policy(f"{CUSTOMERS}.id,ssn", allow=readers, name="own")
    for column in ("ssn", "email"):
        ranger.add_policy(f"{CUSTOMERS}.{column}", masks=[item(users=["nia"], mask="MASK_HASH")])
    tests = ("id > 5", "ssn IS NULL", "id IN (SELECT id FROM raw.orders)")
    ranger.add_policy(CUSTOMERS, filters=[item(users=["nia"], where=each) for each in tests])
    gateway = guarded()
    blind = gateway.user("analyst", "platform_admin", groups=())

    shown = blind.table(CUSTOMERS, PERMISSIONS)["permissions"]
    grants = {each.pop("principal")["name"]: each for each in shown["grants"]}
    assert grants == {
        "bi": {"privileges": ["SELECT"], "columns": None, "isInherited": True}
        | {"policy": {"name": None, "scope": "SCHEMA"}},
        "sales": {"privileges": ["SELECT"], "columns": ["id"], "isInherited": False}
        | {"policy": {"name": "own", "scope": "TABLE"}},
    }
    assert shown["masks"] == [{"column": "Email", "type": "MASK_HASH"}]
    assert [each["expression"] for each in shown["rowFilters"]] == ["id > 5", None, None]
    assert len(gateway.admin.table(CUSTOMERS, PERMISSIONS)["permissions"]["masks"]) == 2


def test_who_cannot_see_a_table_neither_reads_nor_changes_it_in_ranger(guarded, ranger):
    ranger.add_policy(f"{RAW}.*", allow=[item("select", users=["nia"])])
    gateway, before = guarded(tags="off"), copy.deepcopy(ranger.policies)
    blind = gateway.user("analyst", "platform_admin", groups=())

    assert blind.table(RAW, PERMISSIONS) is None
    for table in (RAW, "lake.raw.missing"):
        for mutation in ("grantAccess", "revokeAccess"):
            assert access(blind, mutation, table, "nia") == "NOT_FOUND"
        assert code_of(blind.mutation_reply("addTags", table, tags=["PII"])) == "NOT_FOUND"
    assert access(blind, "grantAccess", "lake.cogrion_system") == "RESERVED_SCHEMA"
    assert access(gateway.user("sue", "steward"), "grantAccess", RAW) == "FORBIDDEN"
    assert (ranger.policies, ranger.requests) == (before, [])

    assert access(blind, "grantAccess", CUSTOMERS, "nia") is True
    assert [
        ranger.allows("nia", [], "select", *CUSTOMERS.split("."), c) for c in ("id", "ssn")
    ] == [
        True,
        False,
    ]


def test_nobody_grants_a_catalog_or_schema_that_holds_something_hidden_from_them(
    start, ranger, lake
):
    (lake / "marts/broken/_delta_log").mkdir(parents=True)
    (lake / "marts/broken/_delta_log/00000000000000000000.json").write_text("{")
    grants = [*lakehouse.settings(lake)["grants"], {"users": ["nia"], "tables": ["curated.orders"]}]
    gateway = start({"grants": grants}, ranger={"lake": ranger.settings})
    gateway.admin.sync()
    analyst, nia = (gateway.user(name, "platform_admin", groups=()) for name in ("analyst", "nia"))

    # A schema is hidden, then a column, then a table.
    for client, holder in ((analyst, "lake"), (analyst, "lake.curated"), (nia, "lake.curated")):
        assert access(client, "grantAccess", holder) == "FORBIDDEN"
    assert ranger.policies == []
    assert access(analyst, "grantAccess", "lake.marts", "nia") is True
    assert access(gateway.admin, "grantAccess", "lake", "nia") is True


@stores_in_turn("name", ["analyst,nia", "*", "{USER}"])
def test_a_list_or_a_pattern_for_a_name_is_refused(guarded, ranger, name):
    assert access(guarded().admin, "grantAccess", RAW, name) == "BAD_INPUT"
    assert ranger.policies == []


@only_on("sqlite")
def test_a_table_or_schema_named_like_a_pattern_is_not_granted(guarded, ranger, lake):
    names = [("raw", "orders,x"), ("raw", "ord*"), ("raw", "order?"), ("r*", "orders")]
    for name in names:
        lakehouse.create_table(lake, "/".join(name))
    admin = guarded().admin

    for path in (*names, ["r*"]):
        assert access(admin, "grantAccess", {"path": ["lake", *path]}) == "BAD_INPUT"
    assert ranger.policies == []


def test_access_is_managed_only_from_its_workspace_and_an_outage_costs_one_field(guarded, ranger):
    gateway = guarded()
    foreign = gateway.user("ada", "platform_admin", workspace="other")
    assert (
        can(foreign, RAW, "MANAGE_ACCESS") == access(foreign, "grantAccess", RAW) == "UNSUPPORTED"
    )

    ranger.stop()
    reply = gateway.admin.entity_reply(RAW, f"name {PERMISSIONS}", "Table")
    assert reply["data"]["entity"] == {"name": "orders", "permissions": None}
    assert reply["errors"][0]["extensions"]["dependency"].lower() == "ranger"


def test_the_bootstrap_command_ends_in_the_same_policies_when_run_twice(ranger, lake, tmp_path):
    sections = {"engines": {"lake": lakehouse.settings(lake)}}
    sections["ranger"] = {"lake": ranger.settings | {"public_catalogs": ["lake"]}}
    command = ("bootstrap", "--config", write_config(tmp_path, **sections))

    assert (invoke(*command, "--dry-run")[0], ranger.policies) == (0, [])
    assert invoke(*command)[0] == 0
    first = copy.deepcopy(ranger.policies)
    assert ranger.allows("nia", [], "select", "lake", "information_schema", "tables", "table_name")
    assert "as they should be" in invoke(*command)[1]
    assert ranger.policies == first

    ranger.add_policy("lake.*.*.*", allow=[item("select", users=["nia"])])
    assert not ranger.allows("nia", [], "select", "lake", "cogrion_system", "dq_tables", "id")


@only_on("sqlite")
def test_a_grant_and_a_revoke_cover_the_history_and_no_more_of_it_than_of_the_table(
    guarded, ranger
):
    gateway = guarded(tags="off")
    blind = gateway.user("analyst", "platform_admin", groups=())

    def reads(table, ending, column):
        return ranger.allows("nia", [], "select", *f"{table}{ending}".split("."), column)

    ranger.add_policy(f"{RAW}$snapshots.*", deny=[item(users=["nia"])])
    assert access(gateway.admin, "grantAccess", RAW, "nia") is True
    assert access(blind, "grantAccess", CUSTOMERS, "nia") is True
    assert reads(RAW, "$history", "operation_parameters") and not reads(
        RAW, "$snapshots", "summary"
    )
    assert reads(CUSTOMERS, "$history", "version") and reads(CUSTOMERS, "$snapshots", "summary")
    # It quotes the conditions of a DELETE, and so the values of hidden columns.
    assert not reads(CUSTOMERS, "$history", "operation_parameters")

    ranger.add_policy(f"{RAW},orders$history.*", allow=[item(users=["nia"])])
    for table in (RAW, CUSTOMERS):
        assert access(gateway.admin, "revokeAccess", table, "nia") is True
        assert not (reads(table, "", "id") or reads(table, "$history", "version"))
    assert not reads(CUSTOMERS, "$snapshots", "summary")


@only_on("sqlite")
def test_every_right_can_be_revoked_one_by_one_or_all_at_once(guarded, ranger):
    everything = item("all", users=["nia", "mel"], delegateAdmin=True)
    policy = ranger.add_policy(f"{RAW}.*", allow=[everything])
    admin, nia = guarded(tags="off").admin, {"kind": "USER", "name": "nia"}

    def change(mutation, *privileges):
        return code_of(admin.mutation_reply(mutation, RAW, principal=nia, privileges=privileges))

    def holds(right):
        return ranger.allows("nia", [], right, *RAW.split("."))

    assert change("revokeAccess", "GRANT", "IMPERSONATE") is None
    assert [holds(each) for each in ("grant", "impersonate", "revoke")] == [False, False, True]
    assert change("revokeAccess", "ALL") is None
    assert [each["users"] for each in policy["policyItems"]] == [["mel"]]
    assert change("grantAccess", "ALL") == change("grantAccess", "IMPERSONATE") == "BAD_INPUT"
