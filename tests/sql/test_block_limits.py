"""The block reader on damaged, deep and long scripts."""

import os
import random
import re

import pytest

from lakegraph.sql.blocks import stream
from lakegraph.sql.blocks.reader import MAX_NESTING
from lakegraph.sql.lineage import runs
from lakegraph.sql.lineage.scripts import analyse_script
from tests.sql.test_moves_and_loads import LOADS, MOVES
from tests.sql.test_procedural_sql import CASES

SCRIPTS = [each[:2] for each in (*CASES.values(), *LOADS, *MOVES)]
PIECES = re.compile(r"\w+|\s+|.", re.DOTALL)
ODD = [
    *"';\"()[]{}@:$&%/\\.,=",
    "$$",
    "\nGO\n",
    "\n/\n",
    "{% if x %}",
    "{% endif %}",
    "${x}",
    "/*",
]


def damaged(chance):
    platform, script = chance.choice(SCRIPTS)
    pieces, others = PIECES.findall(script), PIECES.findall(chance.choice(SCRIPTS)[1])
    for _ in range(chance.randint(1, 4)):
        at, start = chance.randrange(len(pieces) + 1), chance.randrange(len(others))
        added = chance.choice([[], [], [chance.choice(ODD)], others[start : start + 6]])
        pieces[at : at + chance.choice([0, 1, 1, 5, 1000])] = added
    return chance.choice([platform, platform, chance.choice(SCRIPTS)[0]]), "".join(pieces)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "3"))))
def test_a_damaged_script_raises_nothing_and_names_no_placeholder(lineage, seed):
    chance = random.Random(seed)
    for _ in range(300):
        platform, script = damaged(chance)
        found = lineage(platform, f"SELECT 1;\n{script}")

        assert all(problem.is_minor for problem in found.reading.problems), script
        assert not [name for name in found.datasets if re.search("^[@#]|__unknown", name)], script


@pytest.mark.parametrize(
    ("platform", "opening", "closing"),
    [
        ("oracle", "BEGIN ", "END;"),
        ("oracle", "DECLARE PROCEDURE p IS BEGIN ", "END; BEGIN NULL; END;"),
        ("bigquery", "IF x THEN LOOP ", "END LOOP; END IF;"),
        ("mssql", "IF 1 = 1 WHILE 1 = 1 ", ""),
        ("mysql", "BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION ", "END;"),
    ],
)
def test_nesting_stops_at_its_limit_and_leaves_its_tables_in_doubt(
    lineage, platform, opening, closing
):
    def nested(depth):
        return lineage(
            platform, f"{opening * depth} INSERT INTO b SELECT x FROM a; {closing * depth}"
        )

    assert nested(MAX_NESTING // 4).tables == {"a>b"}
    found = nested(5000)
    assert found.warnings == [(1, "Blocks are nested more than 50 deep.")] and "a" in found.in_doubt


def test_a_long_chain_of_else_if_is_not_deep(lineage):
    script = (
        "IF @n = 0 PRINT 1 " + "ELSE IF @n = 1 PRINT 1 " * 500 + "ELSE INSERT b SELECT x FROM a"
    )

    assert lineage("mssql", script).tables == {"a>b"}


@pytest.mark.parametrize(
    ("platform", "piece"),
    [
        ("mssql", "WHILE @n > 0 BEGIN SELECT @n = x FROM a{0} INSERT b{0} VALUES (@n) END\n"),
        (
            "mssql",
            "CREATE PROC p{0} @n int OUT AS EXEC p0 @n EXEC p1 @n EXEC p{0} @n SELECT @n = x "
            "FROM a\nGO\n",
        ),
        (
            "oracle",
            "PROMPT it's {0}\nBEGIN FOR r IN (SELECT x FROM a) LOOP p(r.x); END LOOP; END;\n/\n",
        ),
    ],
)
def test_ten_times_the_script_is_ten_times_the_work(monkeypatch, platform, piece):
    def work(pieces):
        counts = []
        for owner, name in ((stream.TokenStream, "take"), (runs.Run, "record")):
            real = getattr(owner, name)
            patch.setattr(owner, name, lambda *given, real=real: counts.append(1) or real(*given))
        analyse_script("".join(map(piece.format, range(pieces))), dialect=platform)
        patch.undo()
        return len(counts)

    with monkeypatch.context() as patch:
        assert work(100) <= 11 * work(10)
