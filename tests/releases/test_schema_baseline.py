import shlex

import pytest

from gateway.cli.schema_baseline import breaks, without_descriptions
from gateway.execution import SCHEMA
from tests.conftest import ROOT
from tests.harness.command import invoke

BASELINE = "tests/releases/schema.baseline.graphql"
SDL = """
directive @needs(capability: Kind!, strict: Boolean = true) on FIELD_DEFINITION | OBJECT
directive @spare on FIELD
scalar When @specifiedBy(url: "https://example.com/when")
enum Kind { READ WRITE OLD @deprecated(reason: "Use READ.") }
interface Named { name: String! }
type Table implements Named { name: String! rows: Int @needs(capability: READ) size: Int }
type View { name: String }
union Found = Table | View
input Ref @oneOf { id: ID urn: String }
input Filter { text: String tags: [String!] = ["a"] at: When }
type Query {
  find(ref: Ref!, filter: Filter = {text: "x", tags: []}, first: Int = 10, after: String): Found
}
type Mutation { clear: Boolean }
"""
BREAKS = [
    ("scalar When @spec", "scalar Then @spec", "When was removed"),
    ("size: Int", "", "Table.size was removed"),
    ("size: Int", "size: Float", "Table.size changed type"),
    ("Named { name: String! }", "Named { name: String }", "Named.name changed type"),
    ("type View { name: String }", "type View { name: [String] }", "View.name changed type"),
    (" implements Named", "", "no longer implements"),
    ("Table | View", "Table", "View was removed from union"),
    ("READ WRITE", "READ", "WRITE was removed"),
    (", after: String", "", "after:) was removed"),
    ("after: String", "after: String!", "after:) has changed type"),
    ("after: String", "after: String, must: Int!", "must:) was added"),
    ("text: String ", "", "Filter.text was removed"),
    ("text: String ", "text: String must: Int! ", "Filter.must was added"),
    ("type Mutation", "schema { query: Query } type Mutation", "mutation root is no longer"),
    ("= 10", "= 11", "find(first:) changed its default from 10 to 11"),
    (" = 10", "", "find(first:) changed its default from 10 to none"),
    ("after: String", 'after: String = "a"', 'find(after:) changed its default from none to "a"'),
    ('text: "x"', 'text: "y"', "find(filter:) changed its default"),
    ('["a"]', "[]", "Filter.tags changed its default"),
    ("Boolean = true", "Boolean = false", "@needs(strict:) changed its default"),
    ("directive @spare on FIELD", "", "@spare was removed"),
    (" | OBJECT", "", "OBJECT was removed"),
    (", strict: Boolean = true", "", "strict:) was removed"),
    (" @needs(capability: READ)", "", "Table.rows lost @needs(capability: READ)"),
    ("capability: READ", "capability: WRITE", "Table.rows gained @needs(capability: WRITE)"),
    ("size: Int", "size: Int @needs(capability: READ)", "Table.size gained @needs"),
    (" @oneOf", "", "Ref lost @oneOf"),
    (' @deprecated(reason: "Use READ.")', "", "Kind.OLD lost @deprecated"),
    ("/when", "/then", "When lost @specifiedBy"),
]
HARMLESS = [
    ("size: Int", "size: Int! more: Int @needs(capability: READ)"),
    ("size: Int", '"In bytes." size: Int @deprecated'),
    ("Use READ.", "Prefer READ."),
    ("READ WRITE", "WRITE NEW READ"),
    ("after: String", "after: String, last: Int! = 1"),
    ("ref: Ref!", 'ref: Ref = {id: "a"}'),
    ('{text: "x", tags: []}', '{tags: [], text: "x"}'),
]


def changed(old, new):
    assert SDL.count(old) == 1
    sdl = SDL.replace(old, new)
    return sdl if "scalar When" in sdl else sdl.replace("at: When", "at: Then")


@pytest.mark.parametrize(("old", "new", "told"), BREAKS)
def test_each_kind_of_break_is_found(old, new, told):
    assert told in " ".join(breaks(without_descriptions(SDL), changed(old, new)))


@pytest.mark.parametrize(("old", "new"), HARMLESS)
def test_growth_and_wording_break_nothing(old, new):
    assert breaks(SDL, changed(old, new)) == []


def test_make_check_fails_until_the_baseline_is_level_and_make_schema_refuses_a_break(
    tmp_path, monkeypatch
):
    def make(target):
        """The target's step, as the Makefile has it."""
        recipe = (ROOT / "Makefile").read_text().partition(f"\n{target}:")[2].partition("\n\n")[0]
        (step,) = (line for line in recipe.splitlines() if "--baseline" in line)
        return invoke(*shlex.split(step)[1:])

    monkeypatch.chdir(tmp_path)
    baseline, level = tmp_path / BASELINE, without_descriptions(str(SCHEMA))
    baseline.parent.mkdir(parents=True)
    assert make("schema")[0] == 2
    baseline.write_text("")
    assert make("check")[0] == 2

    baseline.write_text(broken := level.replace("first: Int = 100", "first: Int = 99", 1))
    for target in ("check", "schema"):
        status, output = make(target)
        assert (status, "changed its default from 99 to 100" in output) == (1, True)
    assert baseline.read_text() == broken

    baseline.write_text(level.replace("  clearRecentlyViewed: Boolean\n", ""))
    assert [make(each)[0] for each in ("check", "schema", "check")] == [1, 0, 0]
    assert baseline.read_text() == level
