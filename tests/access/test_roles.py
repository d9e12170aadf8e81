import pytest

from lakegraph.model.capability import Capability
from resolvers.fields import Declaration, Guard
from resolvers.schema import build_schema
from tests.access.edits import EDITS, can, code_of, edit_codes
from tests.connections.test_profiles import INPUTS as CONNECTION_INPUTS
from tests.harness.discovery import defining
from tests.harness.events import event, jobs, outside
from tests.harness.stores import only_on

TABLE = "lake.curated.orders"
READ = {"COLUMNS", "PREVIEW", "HISTORY", "LINEAGE", "READ_QUALITY"}
EDIT = {"EDIT_DESCRIPTION", "EDIT_TAGS", "EDIT_OWNERS", "EDIT_QUALITY", "EDIT_LINEAGE"}
EDIT |= {"EDIT_METADATA"}
OWNER = READ | EDIT | {"DECIDE_ACCESS", "LIST_READERS"}
STEWARD = READ | EDIT | {"CERTIFY", "CLASSIFY"}
PAT = {"kind": "USER", "name": "pat"}
REF, OTHER = f'{{name: "{TABLE}"}}', '{name: "lake.raw.orders"}'
# Each mutation with an input for it, in an order in which all of them work.
LINEAGE_EDITS = {
    "addUpstreams": f"ref: {REF}, upstreams: [{OTHER}]",
    "suppressEdge": f"from: {OTHER}, to: {REF}",
    "restoreEdge": f"from: {OTHER}, to: {REF}",
    "removeUpstreams": f"ref: {REF}, upstreams: [{OTHER}]",
}
FOR_ADMINS = {
    "sync": "",
    "mergeDatasets": f"ref: {REF}, other: {REF}",
    "removeAlias": f'ref: {REF}, alias: "a/b"',
    "deleteEntity": f"ref: {REF}",
    "restoreEntity": 'urn: "none"',
    "setSources": "sources: []",
    "removeSource": 'name: "none"',
    "setModelProfile": "profile: DBT",
}

FOR_STEWARDS = [
    verb + noun
    for noun in ("GlossaryTerm", "Domain", "PropertyDefinition")
    for verb in ("save", "remove")
]

# Pat's roles, what Pat is made an owner of and as whom, and what Pat may then do with TABLE.
CASES = {
    "member": ((), None, READ),
    "owner of the table": ((), (TABLE, PAT), OWNER),
    "owner of its schema": ((), ("lake.curated", PAT), OWNER),
    "owner of its catalog": ((), ("lake", PAT), OWNER),
    "in the owning group": ((), ("lake", {"kind": "GROUP", "name": "staff"}), OWNER),
    "named like the owning group": ((), ("lake", {"kind": "GROUP", "name": "pat"}), READ),
    "owner of one of its columns": ((), (f"{TABLE}.id", PAT), READ),
    "owner of another schema": ((), ("lake.raw", PAT), READ),
    "steward": (("steward",), None, STEWARD),
    "ingester": (("ingester",), None, READ),
    "platform_admin": (("platform_admin",), None, (OWNER | STEWARD) - {"LIST_READERS"}),
}


@pytest.mark.parametrize("case", CASES)
@only_on("sqlite")
def test_capabilities_and_what_they_guard_agree_for_each_role(gateway, case):
    roles, ownership, offered = CASES[case]
    if ownership:
        gateway.admin.mutate("addOwners", ownership[0], owners=[ownership[1]])
    pat = gateway.user("pat", *roles)

    assert set(pat.get(TABLE, "capabilities")["capabilities"]) == offered
    for capability in OWNER | STEWARD:
        assert can(pat, TABLE, capability) == (None if capability in offered else "FORBIDDEN")
    assert edit_codes(pat, TABLE) == dict.fromkeys(EDITS, None if offered >= EDIT else "FORBIDDEN")
    assert pat.table(TABLE, "columns { totalCount } qualityConfig { id } lineage { truncated }")

    certified = pat.mutation_reply("setCertification", TABLE, certified=True)
    assert code_of(certified) == (None if "CERTIFY" in offered else "FORBIDDEN")
    for name in FOR_STEWARDS:
        reply = defining(pat, name, name="n")
        assert code_of(reply) == (None if "CERTIFY" in offered else "FORBIDDEN")

    posted = gateway.http.post("/api/v1/lineage", json=event("j"), headers=pat.headers)
    assert posted.status_code == (200 if {"ingester", "platform_admin"} & set(roles) else 403)
    for name, given in LINEAGE_EDITS.items():
        reply = pat.reply(f"mutation {{ {name}(input: {{{given}}}) {{ __typename }} }}")
        assert code_of(reply) == (None if offered >= EDIT else "FORBIDDEN")
    for query in (
        *(
            f"mutation {{ {m}(input: {{{given}}}) {{ __typename }} }}"
            for m, given in FOR_ADMINS.items()
        ),
        *(
            f"{{ {field} {{ __typename }} }}"
            for field in ("syncs", "sources", "auditLog", "unmatchedNames")
        ),
    ):
        assert (code_of(pat.reply(query)) == "FORBIDDEN") == ("platform_admin" not in roles), query


def test_a_tables_owner_may_edit_its_columns_until_removed(gateway):
    pat = gateway.user("pat")
    gateway.admin.mutate("addOwners", TABLE, owners=[PAT])
    pat.mutate("addTags", f"{TABLE}.lines.sku", tags=["t"])
    pat.mutate("removeOwners", TABLE, owners=[PAT])

    assert code_of(pat.mutation_reply("addTags", f"{TABLE}.id", tags=["t"])) == "FORBIDDEN"


@pytest.mark.parametrize("role", ["steward", "ingester", "platform_admin"])
@only_on("sqlite")
def test_no_role_or_ownership_widens_what_the_engine_shows(gateway, role):
    gateway.admin.mutate("addOwners", "lake", owners=[{"kind": "USER", "name": "analyst"}])
    analyst = gateway.user("analyst", role, groups=())

    for hidden in ("lake.raw", "lake.raw.orders", "lake.curated.customers.ssn"):
        assert analyst.get(hidden) is None
        assert edit_codes(analyst, hidden) == dict.fromkeys(EDITS, "NOT_FOUND")


def test_an_ingester_learns_nothing_from_posting(gateway):
    ingester = gateway.user("bot", "ingester", groups=())
    replies = [
        gateway.http.post(
            "/api/v1/lineage/batch", json=[event("j", outputs=[table])], headers=ingester.headers
        )
        for table in ("raw.orders", "raw.no_such_table", "cogrion_system.dq_tables")
    ]

    assert len({(reply.status_code, reply.text) for reply in replies}) == 1
    assert ingester.listed() == []


def test_the_type_of_an_object_is_judged_before_the_callers_role(gateway):
    gateway.admin.post(event("j", [outside("a.b")], parent="f"))
    job = jobs(gateway.admin, "id capabilities flow { capabilities }")["j"]
    notes = ["EDIT_DESCRIPTION", "EDIT_TAGS", "EDIT_OWNERS"]
    business = ["EDIT_METADATA", "CERTIFY", "CLASSIFY"]

    assert job["capabilities"] == ["READ_SQL", "LINEAGE", *notes, "EDIT_LINEAGE", *business]
    assert job["flow"]["capabilities"] == [*notes, *business]
    assert gateway.admin.get({"name": "a.b"}, "capabilities")["capabilities"] == [
        "COLUMNS",
        "LINEAGE",
        *notes,
        "EDIT_LINEAGE",
        *business,
    ]
    for subject in ("lake", f"{TABLE}.id", {"name": "a.b"}, {"id": job["id"]}):
        assert edit_codes(gateway.member, subject)["saveQualityConfig"] == "UNSUPPORTED"
    reply = gateway.member.entity_reply(TABLE, "name viewDefinition", "Table")
    assert (reply["data"]["entity"], code_of(reply)) == (
        {"name": "orders", "viewDefinition": None},
        "UNSUPPORTED",
    )


def resolved_fields():
    schema = build_schema()
    for name, concrete in schema.schema_converter.type_map.items():
        for field in getattr(concrete.definition, "fields", ()):
            if field.base_resolver:
                yield name, schema.config.name_converter.from_field(field), field


def test_every_field_with_a_resolver_declares_its_guard():
    guards = {
        (owner, name): field.metadata[Declaration].needs for owner, name, field in resolved_fields()
    }
    mutations = {name: needs for (owner, name), needs in guards.items() if owner == "Mutation"}

    assert mutations == {
        **{name: capability for name, (capability, _) in EDITS.items()},
        **dict.fromkeys(LINEAGE_EDITS, "EDIT_LINEAGE"),
        **dict.fromkeys([*FOR_ADMINS, *CONNECTION_INPUTS], Guard.ADMIN),
        "runQualityRules": "EDIT_QUALITY",
        **dict.fromkeys(["runProfile", "setProfileSchedule"], "EDIT_QUALITY"),
        **dict.fromkeys(["confirmOwnership", "sendChangeNotice"], "EDIT_METADATA"),
        **dict.fromkeys(["moveMetadata", "rejectRename"], "EDIT_METADATA"),
        **dict.fromkeys(["setMonitor", "acknowledgeIncident"], "EDIT_METADATA"),
        "setCertification": "CERTIFY",
        **dict.fromkeys(["reviewTag", "undoTagRejection", "sampleValues"], "CLASSIFY"),
        **dict.fromkeys(["grantAccess", "revokeAccess"], "MANAGE_ACCESS"),
        "decideAccessRequest": "DECIDE_ACCESS",
        **dict.fromkeys(["follow", "unfollow", "markRead", "markAllRead"], Guard.VISIBLE),
        "testChannel": Guard.ADMIN,
        **dict.fromkeys(["reportSearch", "withdrawSearchReport"], Guard.VISIBLE),
        **dict.fromkeys(["requestAccess", "withdrawAccessRequest"], Guard.VISIBLE),
        **dict.fromkeys([*FOR_STEWARDS, "setOwnerContacts", "reconcileTags"], Guard.STEWARD),
        **dict.fromkeys(["cancelRequest", "recordView", "clearRecentlyViewed"], Guard.VISIBLE),
        **dict.fromkeys(["acceptLeak", "withdrawLeakAcceptance"], Guard.STEWARD),
        **dict.fromkeys(["createKey", "revokeKey", "editEntities"], Guard.VISIBLE),
    }


@only_on("sqlite")
def test_every_guarded_field_fails_with_the_code_that_can_gives(gateway):
    system = "lake.information_schema.tables"
    guarded = {
        name: needs
        for owner, name, field in resolved_fields()
        if owner == "Table" and isinstance(needs := field.metadata[Declaration].needs, Capability)
    }
    selections = {
        **{name: name for name in ("viewDefinition", "upstreamCount", "downstreamCount")},
        "sqlEditorUrl": "sqlEditorUrl",
        "column": 'column(path: "id") { id }',
        "lineageDiff": 'lineageDiff(from: "2025-01-01T00:00:00Z") { truncated }',
    }

    assert len(guarded) >= 6
    for name, needs in guarded.items():
        for table in (TABLE, system):
            reply = gateway.member.entity_reply(
                table, selections.get(name, f"{name} {{ __typename }}"), "Table"
            )
            assert code_of(reply) == can(gateway.member, table, needs)
