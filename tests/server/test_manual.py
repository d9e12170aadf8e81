"""The manual's links, commands and config files. `test_demo.py` runs its queries."""

import re
import shlex

import pytest
from typer.main import get_command

from gateway.cli.main import app
from gateway.config import load_config
from tests.conftest import ROOT

PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
PAGES += sorted((ROOT / "docs").rglob("*.md"))
COMMANDS = get_command(app).commands
WAREHOUSE = '[engines.warehouse]\nkind = "trino"\nurl = "https://trino.example.com"\n'
SECTIONS_SHOWN_ELSEWHERE = {
    "[ranger.warehouse]": WAREHOUSE,
    "[engines.warehouse.": WAREHOUSE,
    "[sources.etl.": '[sources.etl]\nkind = "ssis"\npath = "."\n',
}


def blocks(language):
    return [
        pytest.param(found, id=page.name)
        for page in PAGES
        for found in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    for address in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere_and_every_page_is_linked():
    found = {link for page in PAGES for link in links(page)}

    assert [(to, at) for to, at in found if not to.exists() or (at and at not in anchors(to))] == []
    assert set(PAGES[1:]) - {to for to, _ in found} == set()


def test_every_command_is_listed_and_every_example_of_one_is_accepted():
    examples = [
        shlex.split(line, comments=True)[1:]
        for block in blocks("sh")
        for line in block.values[0].replace("\\\n", "").splitlines()
        if line.strip().startswith("lakegraph ")
    ]
    listed = re.findall(r"`lakegraph (\w+)", (ROOT / "docs/reference/configuration.md").read_text())

    assert len(examples) > 10 and set(listed) == COMMANDS.keys()
    for name, *arguments in examples:
        COMMANDS[name].make_context(name, arguments)


@pytest.mark.parametrize("text", blocks("toml"))
def test_every_example_of_a_config_file_loads(text, tmp_path):
    for start, shown_elsewhere in SECTIONS_SHOWN_ELSEWHERE.items():
        text = shown_elsewhere * text.startswith(start) + text
    (file := tmp_path / "lakegraph.toml").write_text(text)

    assert load_config(file, dict.fromkeys(re.findall(r"LAKEGRAPH_\w+", text), "A" * 32))


def test_every_source_file_that_is_named_exists_and_defines_what_it_is_said_to():
    named = [
        found
        for page in PAGES
        if page.name != "CHANGELOG.md"
        for found in re.findall(r"(?:`(\w+)`\s+\()?`(\w+/[\w/]+\.(?:py|tsx))`", prose(page))
        if "NNNN" not in found[1]
    ]

    def holds(file, name):
        return file.is_file() and re.search(rf"\b{name}\b", file.read_text())

    assert len(named) > 30
    assert [
        (name, path)
        for name, path in named
        if not any(holds(folder / path, name) for folder in (ROOT, ROOT / "lakegraph"))
    ] == []
