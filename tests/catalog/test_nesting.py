from lakegraph.model.vocabulary import MAX_LEVELS
from tests.access.edits import code_of
from tests.harness.discovery import define, defining
from tests.harness.gateway import only_error

PAT = {"kind": "USER", "name": "pat"}
LINKS = "name parent { name } ancestors { name } children { nodes { name } }"


def names(listed):
    return [each["name"] for each in listed]


def tree(client, field="glossaryTerms"):
    """Return each one's ancestors by name, after checking that the other fields agree."""
    nodes = client.ask(f"{{ {field} {{ nodes {{ {LINKS} }} }} }}")["nodes"]
    above = {node["name"]: names(node["ancestors"]) for node in nodes}
    for node in nodes:
        assert node["parent"] == next(iter(node["ancestors"]), None)
        below = [name for name, path in above.items() if path[:1] == [node["name"]]]
        assert names(node["children"]["nodes"]) == below
    top = client.ask(f"{{ {field}(topLevel: true) {{ nodes {{ name }} }} }}")["nodes"]
    assert names(top) == [name for name, path in above.items() if not path]
    return above


def refused_at(client, mutation, **given):
    return only_error(defining(client, mutation, **given))["inputPath"][1:]


def test_terms_and_domains_nest_without_cycles_and_outlive_a_removed_parent(gateway):
    admin = gateway.admin
    for noun, field in (("GlossaryTerm", "glossaryTerms"), ("Domain", "domains")):
        save, remove = f"save{noun}", f"remove{noun}"
        for name, parent in (("A", None), ("B", "a"), ("C", "B")):
            define(admin, save, name=name, parent=parent)
        define(admin, save, name="B", renameTo="Bee", description="Keeps its parent.")
        assert tree(admin, field) == {"A": [], "Bee": ["A"], "C": ["Bee", "A"]}
        for parent in ("A", "C", "Nothing"):
            assert refused_at(admin, save, name="A", parent=parent) == ["parent"]

        define(admin, remove, name="Bee")
        assert tree(admin, field) == {"A": [], "C": []}
        assert refused_at(admin, save, name="Bee", parent="C") == ["parent"]
        define(admin, save, name="Bee")
        assert tree(admin, field) == {"A": [], "Bee": [], "C": ["Bee"]}

        stale = defining(admin, save, name="C", parent="A", expectedParent=None)
        assert code_of(stale) == "CONFLICT"
        define(admin, save, name="C", parent=None, expectedParent="bee")
        assert tree(admin, field)["C"] == []


def test_nesting_has_a_depth_limit_that_a_move_cannot_pass(gateway):
    admin = gateway.admin
    for level in range(MAX_LEVELS):
        define(admin, "saveDomain", name=f"d{level}", parent=f"d{level - 1}" if level else None)
    define(admin, "saveDomain", name="top")
    assert refused_at(admin, "saveDomain", name="x", parent=f"d{MAX_LEVELS - 1}") == ["parent"]
    assert refused_at(admin, "saveDomain", name="d0", parent="top") == ["parent"]


def test_only_a_steward_of_both_moves_one_under_another(gateway):
    admin, pat = gateway.admin, gateway.user("pat")
    define(admin, "saveDomain", name="Theirs")
    define(admin, "saveDomain", name="Other")
    define(admin, "saveDomain", name="Mine", stewards=[PAT], parent="Theirs")
    define(pat, "saveDomain", name="Mine", parent="Theirs", description="Not moved.")
    assert code_of(defining(pat, "saveDomain", name="Mine", parent="Other")) == "FORBIDDEN"
    define(admin, "saveDomain", name="Other", stewards=[PAT])
    define(pat, "saveDomain", name="Mine", parent="Other")
    assert tree(pat, "domains")["Mine"] == ["Other"]


def test_related_terms_follow_renames_and_come_back_after_a_removal(gateway):
    def related():
        terms = admin.ask("{ glossaryTerms { nodes { relatedTerms { name } } } }")["nodes"]
        return names(terms[0]["relatedTerms"])

    admin, save = gateway.admin, "saveGlossaryTerm"
    for name in "BCD":
        define(admin, save, name=name)
    define(admin, save, name="A", relatedTerms=["c", "B", "b"])
    define(admin, save, name="B", renameTo="E")
    assert related() == ["C", "E"]
    for wrong in ("A", "Nothing"):
        assert refused_at(admin, save, name="A", relatedTerms=["C", wrong]) == ["relatedTerms", 1]
    stale = refused_at(admin, save, name="A", relatedTerms=[], expectedRelatedTerms=["C"])
    assert stale == ["expectedRelatedTerms"]

    define(admin, "removeGlossaryTerm", name="C")
    define(admin, save, name="A", relatedTerms=["D"], expectedRelatedTerms=["e"])
    define(admin, save, name="C")
    assert related() == ["C", "D"]
