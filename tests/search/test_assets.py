"""Looking up one term, domain, tag or owner, with what has it."""

from tests.harness.discovery import define, hits
from tests.harness.events import event, label
from tests.harness.gateway import only_error

RAW, ORDERS, SSN = "lake.raw.orders", "lake.curated.orders", "lake.curated.customers.ssn"


def assets(client, root, arguments=""):
    """The names of its assets, or None if it is not found."""
    fields = "totalCount totalIsExact nodes { entity { qualifiedName } }"
    page = f"assets(orderBy: NAME {arguments}) {{ {fields} }}"
    if (found := client.ask(f"{{ {root} {{ {page} }} }}")) is None:
        return None
    listed = found["assets"]
    assert (listed["totalCount"], listed["totalIsExact"]) == (len(listed["nodes"]), True)
    return sorted(map(label, listed["nodes"]))


def test_a_term_has_the_assets_of_those_under_it_once_each(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    for name, parent in (("Party", None), ("Person", "Party"), ("Number", "Person")):
        define(admin, "saveGlossaryTerm", name=name, parent=parent)
    for subject, term in (
        (ORDERS, "Party"),
        (f"{ORDERS}.id", "Number"),
        (SSN, "Number"),
        (RAW, "Person"),
    ):
        admin.mutate("addTerms", subject, terms=[term])
    party, everything = (
        'glossaryTerm(name: "party")',
        ["curated.customers", "curated.orders", "raw.orders"],
    )

    assert assets(admin, party) == everything
    assert (
        assets(admin, party, "includeNested: false") == assets(analyst, party) == ["curated.orders"]
    )
    assert hits(admin, "", terms=["Party"]) == ["curated.orders"]
    assert sorted(hits(admin, "", terms=["Party"], includeNested=True)) == everything
    assert assets(admin, 'glossaryTerm(name: "Nothing")') is None
    assert assets(gateway.user("mel", workspace="red"), party) is None
    removed = define(admin, "removeGlossaryTerm", "term { assets { totalCount } }", name="Person")
    assert (removed["term"], assets(admin, party)) == ({"assets": None}, ["curated.orders"])


def test_a_domain_has_what_inherits_it(gateway):
    admin, shop = gateway.admin, 'domain(name: "Shop")'
    for name, parent, subject in (
        ("Shop", None, "lake.curated"),
        ("Intake", "Shop", RAW),
        ("Other", None, ORDERS),
    ):
        define(admin, "saveDomain", name=name, parent=parent)
        admin.mutate("setDomain", subject, domain=name)

    assert assets(admin, shop) == ["curated", "curated.customers", "raw.orders"]
    assert assets(gateway.analyst, shop, "kinds: [DATASET]") == ["curated.customers"]
    wrong = admin.error(f"{{ {shop} {{ assets(kinds: [COLUMN]) {{ totalCount }} }} }}")
    assert wrong["inputPath"] == ["kinds"]


def test_a_tag_or_an_owner_of_only_hidden_things_is_not_found(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    admin.post(event("load", ["curated.orders"], ["raw.orders"]))
    (job,) = admin.listed("DATA_JOB", field="id")
    for subject in (RAW, SSN, {"id": job}):
        admin.mutate("addTags", subject, tags=["Secret"])
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "GROUP", "name": "intake"}])
    define(admin, "saveDomain", name="Shop", stewards=[{"kind": "USER", "name": "pat"}])
    tag, owner = 'tag(name: " SECRET ")', 'owner(kind: GROUP, name: "intake")'

    assert admin.ask(f"{{ {tag} {{ name }} }}") == {"name": "Secret"}
    assert assets(admin, tag) == ["curated.customers", "load", "raw.orders"]
    assert assets(admin, owner) == ["raw", "raw.orders"]
    assert assets(analyst, tag) is assets(analyst, owner) is None
    assert assets(admin, 'owner(kind: USER, name: "intake")') is None
    assert assets(analyst, 'owner(kind: USER, name: "pat")') == []


def test_a_list_of_terms_counts_their_assets_in_one_batch_within_a_limit(start):
    gateway = start(limits={"searches": 20})
    admin = gateway.admin
    query = """query($first: Int) { glossaryTerms(first: $first) {
        nodes { assets(first: 0) { totalCount } } } }"""
    for number in range(21):
        define(admin, "saveGlossaryTerm", name=f"t{number:02}")
    admin.mutate("addTerms", RAW, terms=["t01"])
    admin.ask(query, first=2)

    with gateway.recording_statements() as few:
        admin.ask(query, first=2)
    with gateway.recording_statements() as many:
        counts = [each["assets"]["totalCount"] for each in admin.ask(query, first=20)["nodes"]]

    assert (counts, len(many)) == ([0, 1, *[0] * 18], len(few))
    assert only_error(admin.reply(query, first=21))["limit"] == "searches"
