"""An edit that says what it last saw does not overwrite a newer one, and rejections are undone."""

from tests.access.edits import code_of
from tests.connections.managing import do, reply_to
from tests.governance.test_suggestions import queue
from tests.harness.events import dataset, event
from tests.harness.gateway import only_error
from tests.harness.stores import only_on

ORDERS, EMAIL = "lake.raw.orders", "lake.curated.customers.Email"
REJECTIONS = "{ tagRejections { nodes { tag column { qualifiedName } } } }"


def code(client, mutation, subject, **given):
    return code_of(client.mutation_reply(mutation, subject, **given))


def test_a_stale_description_is_a_conflict_and_the_newer_text_stays(gateway):
    ada, sue, comment = gateway.admin, gateway.user("sue", "steward"), "Orders as they arrive"
    ada.mutate("setDescription", ORDERS, description="Ada's", expectedDescription=comment)

    for stale in (comment, None):
        given = {"description": "Sue's", "expectedDescription": stale}
        error = only_error(sue.mutation_reply("setDescription", ORDERS, **given))
        assert (error["code"], error["inputPath"]) == ("CONFLICT", ["input", "expectedDescription"])
    assert ada.get(ORDERS, "description") == {"description": "Ada's"}

    # Sending it again, as after a lost reply, loses nothing.
    ada.mutate("setDescription", ORDERS, description="Ada's", expectedDescription=comment)
    sue.mutate("setDescription", ORDERS, description=None, expectedDescription="Ada's")
    sue.mutate("setDescription", EMAIL, description="Where to write", expectedDescription=None)
    assert ada.get(ORDERS, "description") == {"description": comment}


def test_a_stale_review_is_a_conflict_and_a_rejection_is_listed_and_undone(gateway):
    ada, sue = gateway.admin, gateway.user("sue", "steward")

    def review(client, confirmed, seen):
        return code(client, "reviewTag", EMAIL, tag="PII", confirmed=confirmed, expectedState=seen)

    assert [review(each, True, "UNREVIEWED") for each in (ada, sue)] == [None, None]
    assert review(sue, False, "UNREVIEWED") == "CONFLICT"
    assert (ada.tags(EMAIL), ada.ask(REJECTIONS)["nodes"]) == (["PII"], [])

    assert review(sue, False, "CONFIRMED") is None
    assert review(ada, True, "UNREVIEWED") == "CONFLICT"
    assert ada.ask(REJECTIONS)["nodes"] == [{"tag": "PII", "column": {"qualifiedName": EMAIL}}]
    assert "curated.customers.Email" not in queue(ada)

    assert gateway.member.error(REJECTIONS)["code"] == "FORBIDDEN"
    assert code(gateway.member, "undoTagRejection", EMAIL, tag="PII") == "FORBIDDEN"
    ada.mutate("undoTagRejection", EMAIL, tag="pii")
    assert (ada.tags(EMAIL), ada.ask(REJECTIONS)["nodes"]) == ([], [])
    assert queue(ada)["curated.customers.Email"] == "NAME"


@only_on("sqlite")
def test_a_rejection_of_a_hidden_column_is_not_listed(gateway):
    gateway.admin.mutate("reviewTag", "lake.curated.customers.ssn", tag="PII", confirmed=False)

    assert len(gateway.admin.ask(REJECTIONS)["nodes"]) == 1
    assert gateway.user("analyst", "steward", groups=()).ask(REJECTIONS)["nodes"] == []


@only_on("sqlite")
def test_a_rejected_owner_is_suggested_again_once_that_is_undone(gateway):
    ada, owners = gateway.admin, [{"kind": "USER", "name": "bo"}]
    owned = dataset("raw.orders", ownership={"owners": [{"name": "user:bo"}]})
    ada.post(event("j", outputs=[owned]))

    def suggested():
        found = ada.get(ORDERS, "suggestedOwners { owner { kind name } }")["suggestedOwners"]
        return [each["owner"] for each in found]

    ada.mutate("rejectSuggestedOwners", ORDERS, owners=owners)
    assert suggested() == []
    assert code(gateway.member, "undoOwnerRejections", ORDERS, owners=owners) == "FORBIDDEN"
    ada.mutate("undoOwnerRejections", ORDERS, owners=owners)
    assert suggested() == owners


@only_on("sqlite")
def test_each_other_edit_that_replaces_a_value_can_say_what_it_last_saw(gateway):
    ada = gateway.admin
    for name in ("Sales", "Finance", "Ops"):
        do(ada, "saveDomain", name=name)
    do(ada, "savePropertyDefinition", name="Days", type="NUMBER")
    ada.mutate("setDomain", "lake.raw", domain="Sales")

    def days(value, seen):
        return {"properties": [{"name": "Days", "values": [value], "expectedValues": seen}]}

    for mutation, first, stale in (
        ("setDomain", {"domain": "Ops", "expectedDomain": "Sales"}, {"domain": "Finance"}),
        ("setProperties", days("1", []), days("2", [])),
        ("setCertification", {"certified": True, "expectedAt": None}, {"note": "Mine"}),
        ("setDeprecation", {"deprecated": True, "expectedAt": None}, {"note": "Mine"}),
    ):
        assert code(ada, mutation, ORDERS, **first) is None
        assert code(ada, mutation, ORDERS, **first | stale) == "CONFLICT"
    assert code(ada, "setProperties", ORDERS, **days("2", ["1"])) is None
    seen = ada.get(ORDERS, "certification { at } deprecation { at }")
    ada.mutate("setCertification", ORDERS, certified=False, expectedAt=seen["certification"]["at"])
    ada.mutate("setDeprecation", ORDERS, deprecated=False, expectedAt=seen["deprecation"]["at"])

    ann, bo = ({"kind": "USER", "name": name} for name in ("ann", "bo"))
    chat, mail = {"kind": "CHAT", "value": "#a"}, {"kind": "EMAIL", "value": "a@b.c"}
    for mutation, named, key, unset, one, other in (
        ("saveDomain", {"name": "Ops"}, "description", None, "One", "Other"),
        ("saveDomain", {"name": "Ops"}, "stewards", [], [bo, ann], [bo]),
        ("saveGlossaryTerm", {"name": "Churn"}, "synonyms", [], ["Loss"], ["Attrition"]),
        ("savePropertyDefinition", {"name": "Days"}, "allowedValues", [], ["1"], ["2"]),
        ("setOwnerContacts", {"owner": ann}, "contacts", [], [chat], [mail]),
    ):
        expected = f"expected{key[0].upper()}{key[1:]}"
        codes = [
            code_of(reply_to(ada, mutation, **named, **{key: value, expected: seen}))
            for value, seen in ((one, unset), (other, unset), (other, one))
        ]
        assert codes == [None, "CONFLICT", None], key
