"""Prints the share of the writing statements in real repositories that get lineage.

    python -m benchmarks.sql_coverage FOLDER [PLATFORM ...] [--show nothing|table|column]

FOLDER holds a folder for each platform, which holds a folder of scripts for each repository. Each
repository is read as one `sql` source, with no schemas but those that it creates. A template in a
table's name is given its own name as its value, as someone would set it in `variables`.
"""

import argparse
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.platforms import dialect_of
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.sql.migrations import Part
from lakegraph.sources.sql.scripts import Scripts
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.moves import UNKNOWN_NAME
from lakegraph.sql.lineage.results import AnalysedStatement
from lakegraph.sql.templates import placeholder_names, render

# A statement that fills a table from another. DELETE, and a write of constants, have no lineage.
_FILLS = re.compile(
    r"\b(?:INS(?:ERT)?|MERGE|(?<!FOR )UPDATE|REPLACE|CREATE(?: \w+){0,4} (?:TABLE|VIEW)|INTO)\b"
    r".*\b(?:SEL(?:ECT)?\b.*\bFROM (?!DUAL)|USING|SET\b.*\bFROM)"
    r"|^FROM\b.*\bINSERT\b|^UPDATE\b.*\bJOIN\b"
)
_NAME_OR_PATH = re.compile(
    r"\b(?:from|join|into|table|view|update|exists|use|url ?=|uri ?=|inpath|directory|path)"
    r"\s*[\w.`'\"\[\]@:/-]+"
    r"|\b__unknown\w+[`\"\]]?[./]",
    re.IGNORECASE,
)


def parts_of(folder: Path, platform: str) -> list[Part]:
    texts = {}
    for file in sorted(each for each in folder.rglob("*") if each.is_file()):
        with suppress(BadInput):
            texts[file] = Files(Limits()).read_text(file)
    rendered = (render(text, dialect_of(platform), {}).text for text in texts.values())
    in_names = (found[0] for text in rendered for found in _NAME_OR_PATH.finditer(text))
    variables = {name: name for text in in_names for name in placeholder_names(text)}
    scripts = Scripts(folder, Database(TableNamer(platform)), variables, ReadContext(Limits()))
    for file, text in texts.items():
        with suppress(BadInput):
            scripts.add(file, text)
    return scripts.parts()


def outcome_of(statement: AnalysedStatement, dialect: str | None) -> str | None:
    """Return the best that a statement got, or None if it fills no lasting table from another."""
    analysis = statement.analysis
    flows = [flow for flow in analysis.flows if flow.target and flow.reads]
    shape = " ".join(token.keyword or "x" for token in code_of(statement.sql, dialect))
    is_fed = any(each.to for flow in flows for each in flow.mappings)
    if not (_FILLS.search(shape) or is_fed) or not (analysis.problem or flows):
        return None
    if not flows or analysis.problem == UNKNOWN_NAME:
        return "nothing"
    if analysis.problem or not (is_fed or not any(flow.unresolved for flow in flows)):
        return "table"
    return "column" if any(flow.unresolved for flow in flows) else "complete"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("platforms", nargs="*")
    parser.add_argument(
        "--show", action="append", default=[], choices=["nothing", "table", "column"]
    )
    arguments = parser.parse_args()
    print("| Platform | Repositories | Statements | Table lineage | Column lineage | Complete |")
    print("|---|---|---|---|---|---|")
    for platform in arguments.platforms or sorted(each.name for each in arguments.folder.iterdir()):
        folders, counts = sorted((arguments.folder / platform).iterdir()), Counter[str]()
        for part in (part for folder in folders for part in parts_of(folder, platform)):
            for statement in part.statements:
                if outcome := outcome_of(statement, dialect_of(platform)):
                    counts[outcome] += 1
                if outcome in arguments.show:
                    print(f"{part.file}:{statement.line}: {statement.analysis.problem}")
        total = counts.total()
        reached = (
            total - counts["nothing"],
            counts["column"] + counts["complete"],
            counts["complete"],
        )
        shares = " | ".join(f"{count / total:.1%}" for count in reached)
        print(f"| {platform} | {len(folders)} | {total:,} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
