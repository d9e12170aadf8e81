"""Project folders: public ones, damaged ones, and those that Windows has saved."""

import json
import random

import pytest

from lakegraph.sources.dataiku.documents import MAX_ADDED_CHARACTERS, filled, has_unknown
from lakegraph.sources.dataiku.source import DATAIKU
from tests.sources.dataiku_project import shop
from tests.sources.reading import Reading, links
from tests.sources.test_dataiku_recipes import OF_ONE_INPUT, OF_TWO_INPUTS, QUERIES, tables

TUTORIAL = "DKU_TUTORIAL_BASICS_101"


@pytest.fixture
def public(corpus, tmp_path):
    for file in (corpus / "dataiku").iterdir():
        project, folder, name = file.name.split("_", 2)
        link = tmp_path / {"tutorial": TUTORIAL}.get(project, project.upper()) / folder / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    connections = {"postgres": {"namespace": "postgres://db"}, "conn": {"namespace": "s3://b/in"}}
    return Reading(DATAIKU, tmp_path, connections=connections)


def ends(job):
    return tuple(sorted(name[-1] or name.id for name in side) for side in (job.inputs, job.outputs))


def failures(reading):
    return [each for each in reading.problems if not each.is_minor]


def test_every_public_file_loads(public):
    assert (len(public.datasets), len(public.defined), failures(public)) == (9, 6, [])


def test_the_public_tutorial_goes_from_s3_through_postgresql(public):
    prepared = f"public.{TUTORIAL}_hmeq_prepared"
    assert ends(public.defined["compute_hmeq_prepared"]) == (["/in/hmeq.csv"], [prepared])
    selected = public.transfers[prepared, f"{prepared}2"]
    copied = {f"{column.name}>{column.name}" for column in public.datasets[prepared].columns}
    assert (len(copied), links(selected), selected.is_complete) == (13, copied | {"DEROG>*"}, True)

    joined = f"{TUTORIAL}.customers_orders_joined"
    left, right = (
        public.transfers[f"{TUTORIAL}.{name}", joined]
        for name in ("customers", "orders_by_customer")
    )
    assert len(left.links) == 7 and {"customerID>*", "customerID>customerID"} < links(left)
    kept = ("first_order_date", "pages_visited_avg", "total_sum", "count")
    assert links(right) == {"customer_id>*", *(f"{name}>{name}" for name in kept)}


def test_the_public_titanic_has_a_split_and_a_model_among_refs_that_dangle(public):
    split, score = public.defined["split_Titanic_prepared"], public.defined["score_test_prepared"]
    train = public.defined["train_Prediction__LOGISTIC_REGRESSION__on_train_prepared"]
    assert ends(split) == (["TITANIC.Titanic_prepared"], ["TITANIC.test", "TITANIC.train"])
    assert not split.transfers
    model = "default.TITANIC.VETNXOXT"
    assert ends(train) == (["TITANIC.train_prepared"], [model])
    assert ends(score) == (["TITANIC.test_prepared", model], ["TITANIC.test_prepared_scored"])
    assert [each.about for each in public.problems] == [[score.name], [train.name]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_that_windows_saved_read_like_clean_ones(tmp_path, encoding):
    root = shop().save(tmp_path)
    (root / "params.json").write_text('{"name": "Café"}')
    clean = Reading(DATAIKU, root)
    for file in root.rglob("*.*"):
        file.write_text(file.read_text(), encoding, newline="\r\n")
    reading = Reading(DATAIKU, root)
    assert (reading.transfers, list(reading.flows)) == (clean.transfers, ["Café"])


def test_the_key_is_the_settings_or_an_exports_or_the_folders_name(tmp_path):
    def keys(path, **settings):
        return [flow.name.id for flow in Reading(DATAIKU, path, **settings).flows.values()]

    root = shop().save(tmp_path)
    assert (keys(root), keys(root, project_key="OTHER")) == (["SHOP"], ["OTHER"])
    (export := tmp_path / "export").mkdir()
    root.rename(export / "project_config")
    (export / "export-manifest.json").write_text('{"originalProjectKey": "FIRST"}')
    assert keys(export) == keys(tmp_path) == ["FIRST"]


@pytest.mark.parametrize("name", ["", "absent"])
def test_a_path_with_no_project_retires_nothing(tmp_path, name):
    (problem,) = Reading(DATAIKU, tmp_path / name).problems
    assert "No project" in problem.cause and (problem.part, problem.is_minor) == (None, False)


@pytest.mark.parametrize(
    ("file", "held", "loaded"),
    [
        ("recipes/copy.json", {"copy.json"}, {"sum", "train", "plot"}),
        ("recipes/sort.sort", {"sort.json"}, {"sum", "copy", "train", "plot"}),
        ("datasets/totals.json", {"totals.json", "sum.json", "copy.json"}, {"train", "plot"}),
        ("variables.json", {None}, set()),
    ],
)
def test_a_malformed_file_is_named_and_holds_back_what_rests_on_it(tmp_path, file, held, loaded):
    root = shop().recipe("sort", "sort", "", "", {}).save(tmp_path)
    (root / file).write_text('\n{"type": }')
    reading = Reading(DATAIKU, root)
    assert failures(reading)[0].place == f"{root / file}, line 2"
    assert {each.part and each.part.rpartition("/")[2] for each in failures(reading)} == held
    assert set(reading.defined) - {"sort"} == loaded


def test_the_payload_of_a_recipes_earlier_type_is_not_read(tmp_path):
    root = shop().save(tmp_path)
    (root / "recipes/sum.shaker").write_text("{")
    assert not failures(Reading(DATAIKU, root))


def test_variables_that_hold_themselves_are_bounded():
    text = filled("${a}", {"a": "${a}" * 1_000})
    assert has_unknown(text) and len(text) < 10 * MAX_ADDED_CHARACTERS


ODD = [None, True, -1, 7, "", "x", ".", "a.b", '"', "${", "\0\ud800", "y" * 3_000, [], [[]], {}]


def mutated(value, chance):
    if chance.random() < 0.03:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: mutated(each, chance) for key, each in value.items()}
    if isinstance(value, list):
        return [mutated(each, chance) for each in value]
    if isinstance(value, str) and len(value) > 20 and chance.random() < 0.5:
        at = chance.randrange(len(value))
        return value[:at] + chance.choice(['"', "`", ".", "${", " ", '""', ";", "("]) + value[at:]
    return value


def random_project(chance):
    project = tables().dataset("file", "id x y", "S3", bucket="b", path="p")
    for number, (type_, payload, *_) in enumerate(chance.sample(OF_ONE_INPUT, 8)):
        project.recipe(f"v{number}", type_, "file", "out", mutated(payload, chance))
    for number, (type_, payload, *_) in enumerate(chance.sample(OF_TWO_INPUTS, 3)):
        project.recipe(f"w{number}", type_, "a b", "out", mutated(payload, chance))
    sql = mutated(chance.choice(list(QUERIES.values()))[0], chance)
    project.recipe("q", chance.choice(["sql_query", "sql_script", "hive"]), "a", "out", str(sql))
    project.payloads = {name: text.replace("\ud800", "") for name, text in project.payloads.items()}
    return project


def test_no_project_crashes_the_reader(tmp_path, rounds=40):
    chance = random.Random(1)
    for number in range(rounds):
        root = random_project(chance).save(tmp_path / str(number))
        for file in sorted(root.rglob("*.json")):
            file.write_text(json.dumps(mutated(json.loads(file.read_text()), chance)))
        reading = Reading(DATAIKU, root)
        assert reading.snapshots and (reading.defined or failures(reading))
