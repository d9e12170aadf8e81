"""Whoever owns a catalog or a schema owns what it holds."""

from tests.harness.discovery import facets, hits, reasons, search
from tests.harness.events import label

ORDERS = "lake.curated.orders"
EFFECTIVE = "effectiveOwners { owner { name } isInherited sourceKind source { qualifiedName } }"
REPORT = """{ curationReport(gap: UNDOCUMENTED, filter: {owners: ["sales"]}) {
    nodes { entity { qualifiedName } } } }"""


def test_owners_are_inherited_in_filters_facets_the_report_and_the_right_to_edit(gateway):
    admin, seller = gateway.admin, gateway.user("sue", groups=["staff", "sales"])
    for subject, kind, name in (
        ("lake", "GROUP", "platform"),
        ("lake.curated", "GROUP", "sales"),
        (ORDERS, "USER", "pat"),
        (f"{ORDERS}.id", "USER", "ida"),
    ):
        admin.mutate("addOwners", subject, owners=[{"kind": kind, "name": name}])

    def effective(subject):
        return [
            (e["owner"]["name"], e["isInherited"], e["sourceKind"], e["source"]["qualifiedName"])
            for e in gateway.member.get(subject, EFFECTIVE)["effectiveOwners"]
        ]

    tables = ["curated.customers", "curated.orders"]
    assert sorted(hits(seller, "", owners=["sales"], kinds=["DATASET"])) == tables
    assert sorted(map(label, seller.ask(REPORT)["nodes"])) == tables
    assert len(hits(seller, "", owners=["GROUP:platform"], kinds=["DATASET"])) == 4
    assert facets(search(gateway.analyst, "", kinds=["DATASET"]))["OWNER"] == {
        "GROUP:platform": 3,
        "GROUP:sales": 2,
        "USER:pat": 1,
    }
    assert "You or your team own it." in reasons(seller, "orders")["curated.orders"]
    seller.mutate("addTags", ORDERS, tags=["ours"])

    above = [("sales", True, "SCHEMA", "lake.curated"), ("platform", True, "CATALOG", "lake")]
    assert effective(ORDERS) == [("pat", False, "DATASET", ORDERS), *above]
    assert effective(f"{ORDERS}.id") == [
        ("ida", False, "COLUMN", f"{ORDERS}.id"),
        ("pat", True, "DATASET", ORDERS),
        *above,
    ]
    assert effective("lake.raw") == above[1:]
