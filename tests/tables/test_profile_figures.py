"""A profile's figures are those that Python works out from the same rows, on each engine."""

import math
import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.connections.conftest import shop  # noqa: F401
from tests.connections.managing import serve_directly
from tests.harness.profiles import profile, run_profile

ROWS = 120
LONG = "é" * 250
NO_FIGURES = dict.fromkeys(["min", "max", "mean", "quantiles", "histogram", "topValues"])


class PostgresqlSite:
    kind = "postgresql"

    def __init__(self, launch, database):
        self.launch, self.database = launch, database

    def start(self):
        admin = self.launch().admin
        serve_directly(admin, "shop", "postgresql", self.database.settings)
        return admin

    def create(self, table, query):
        query = query.replace("AS double)", "AS float8)")
        self.database.run(f"CREATE TABLE sales.{table} AS {query}")
        return f"shop.sales.{table}"


@pytest.fixture
def on_postgresql(launch, shop):  # noqa: F811
    return PostgresqlSite(launch, shop)


@pytest.fixture(params=["lake", "trino", pytest.param("postgresql", marks=pytest.mark.services)])
def site(request):
    return request.getfixturevalue(f"on_{request.param}")


def random_columns(seed):
    """Each column's SQL type, the function that reads its values' text, and its values."""
    chance = random.Random(seed)
    makers = {
        "small": ("integer", int, lambda: chance.randint(-3, 4)),
        "wide": ("integer", int, lambda: int(chance.expovariate(0.002))),
        # A double cannot tell these apart.
        "huge": ("bigint", int, lambda: -(2**62) + chance.randint(0, 300)),
        "price": ("decimal(12,2)", Decimal, lambda: Decimal(chance.randint(-9999, 99999)) / 100),
        "ratio": ("double", float, lambda: chance.gauss(0, 1e-3)),
        "same": ("double", float, lambda: 2.5),
        'it\'s "a"': ("varchar", str, lambda: chance.choice(["", "a", "B", "a ", "ü", "it's"])),
        "day": ("date", date.fromisoformat, lambda: date(2024, 1, 1) + days()),
        "flag": ("boolean", "true".__eq__, lambda: chance.random() < 0.3),
    }

    def days():
        return timedelta(chance.randint(-40, 40))

    return {
        name: (type_, read, [None if chance.random() < 0.1 else make() for _ in range(ROWS)])
        for name, (type_, read, make) in makers.items()
    }


def quoted(text, mark):
    return mark + str(text).replace(mark, mark * 2) + mark


def select(columns):
    """`columns` has each column's type first and its values last."""
    rows = zip(*(values for *_, values in columns.values()), strict=True)
    texts = (", ".join("NULL" if v is None else quoted(v, "'") for v in row) for row in rows)
    names = {f"c{at}": quoted(name, '"') for at, name in enumerate(columns)}
    types = (type_ for type_, *_ in columns.values())
    casts = (f"CAST({c} AS {t}) AS {n}" for (c, n), t in zip(names.items(), types, strict=True))
    values = ", ".join(f"({text})" for text in texts)
    return f"SELECT {', '.join(casts)} FROM (VALUES {values}) AS t ({', '.join(names)})"


def check_column(found, type_, read, values):
    present = sorted(value for value in values if value is not None)
    assert (found["nullCount"], found["distinctCount"]) == (ROWS - len(present), len({*present}))
    assert found["nullFraction"] == pytest.approx(1 - len(present) / ROWS)
    top = [(read(each["value"]), each["rowCount"]) for each in found["topValues"]]
    assert top == Counter(present).most_common(10)
    if type_ == "boolean":
        assert found["min"] is found["quantiles"] is None
        return
    assert (read(found["min"]), read(found["max"])) == (present[0], present[-1])
    if type_ != "varchar":
        assert {each["percent"]: read(each["value"]) for each in found["quantiles"]} == {
            p: present[math.ceil(p * len(present) / 100) - 1] for p in (1, 5, 25, 50, 75, 95, 99)
        }
    if type_ in ("varchar", "date"):
        assert found["mean"] is found["histogram"] is None
        return
    assert found["mean"] == pytest.approx(float(sum(present) / len(present)))
    buckets = found["histogram"]
    assert 0 < len(buckets) <= 20 and sum(each["rowCount"] for each in buckets) == len(present)
    if type_ != "bigint":
        assert [each["rowCount"] for each in buckets[:-1]] == [
            sum(each["lower"] <= float(value) < each["upper"] for value in present)
            for each in buckets[:-1]
        ]
        assert buckets[0]["lower"] == float(present[0])
        assert buckets[-1]["upper"] >= float(present[-1])


def test_every_figure_is_exact_for_each_type(site):
    columns = random_columns(site.kind)
    table = site.create("t", select(columns))
    admin = site.start()

    found = run_profile(admin, table)

    assert (found["status"], found["rowCount"], found["truncated"]) == ("COMPLETED", ROWS, False)
    for figures, column in zip(found["columns"].values(), columns.values(), strict=True):
        check_column(figures, *column)
    small = found["columns"]["small"]["histogram"]
    assert [(each["lower"], each["upper"]) for each in small] == [(n, n + 1) for n in range(-3, 5)]

    part = run_profile(admin, table, columns=["WIDE"], maxRows=7, firstRows=True)
    assert (part["rowCount"], part["truncated"], list(part["columns"])) == (7, True, ["wide"])
    # Every column is about the same sample: each one's values and nulls add up to its rows.
    sample = run_profile(admin, table, columns=["small", "flag"], samplePercent=50)
    assert 10 < sample["rowCount"] < ROWS - 10 and sample["samplePercent"] == 50
    assert [
        each["nullCount"] + sum(value["rowCount"] for value in each["topValues"])
        for each in sample["columns"].values()
    ] == [sample["rowCount"]] * 2


def test_a_table_past_the_limit_is_sampled_from_end_to_end(site):
    digits = f"(VALUES {', '.join(f'({n})' for n in range(200))})"
    rows = f"SELECT a * 200 + b AS id FROM {digits} AS x (a) CROSS JOIN {digits} AS y (b)"
    table = site.create("t", f"{rows} ORDER BY id")

    found = run_profile(site.start(), table, maxRows=2_000)

    assert (found["rowCount"], found["truncated"]) == (2_000, True)
    # Seven standard errors of a uniform sample.
    assert found["columns"]["id"]["mean"] == pytest.approx(20_000, abs=1_800)


def test_extreme_values_long_texts_and_nested_types_give_no_wrong_figure(site):
    columns = {
        "odd": ("double", ["NaN", "Infinity", "-Infinity", "-0.0", "0.0", "3"]),
        "vast": ("double", ["1.7e308", "1.7e308", "-1.7e308", "1", "1", "1"]),
        "long": ("varchar", [LONG + "a", LONG + "b", LONG + "b", "z", None, None]),
        "empty": ("integer", [None] * 6),
    }
    nested = "CASE WHEN odd = 3 THEN ARRAY[1] END AS list"
    table = site.create("t", f"SELECT s.*, {nested} FROM ({select(columns)}) AS s")
    nothing = site.create("nothing", "SELECT 1 AS id WHERE false")
    admin = site.start()

    odd, vast, long, empty, list_ = run_profile(admin, table)["columns"].values()

    assert (odd["nonFiniteCount"], odd["distinctCount"], odd["mean"]) == (3, 5, 1)
    assert (float(odd["min"]), float(odd["max"])) == (0, 3)
    assert (float(vast["max"]), vast["mean"], vast["histogram"]) == (1.7e308, None, None)
    assert (long["distinctCount"], long["min"], long["max"]) == (3, "z", LONG[:200] + "…")
    assert empty.items() >= (NO_FIGURES | {"topValues": [], "distinctCount": 0}).items()
    assert list_.items() >= (NO_FIGURES | {"nullCount": 5, "distinctCount": None}).items()
    assert run_profile(admin, nothing)["rowCount"] == 0
    assert profile(admin, nothing)["columns"]["id"]["nullFraction"] is None
