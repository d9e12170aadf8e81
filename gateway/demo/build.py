"""Builds the demo through the paths that a user's data takes: files, sync, ingest and GraphQL."""

import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from gateway.config import Config, load_config
from gateway.demo.events import events, manifest
from gateway.demo.operations import add_operations
from gateway.demo.set_up import add_set_up
from gateway.demo.stewardship import add_stewardship
from gateway.demo.tables import write_tables
from gateway.execution import SCHEMA, RequestContext
from gateway.wiring import open_installation
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.store import Store

FOLDER = Path(__file__).parent
EXAMPLES = FOLDER / "examples.graphql"
ADMIN = Caller("admin", roles=(Role.PLATFORM_ADMIN,), groups=("data-platform",))
PEOPLE = {
    "admin, who sees and may edit everything": ADMIN,
    "analyst, who sees curated and marts, and no ssn column": Caller(
        "analyst", groups=("analytics",)
    ),
}


async def prepare_demo(state: Path) -> Config:
    """Build the demo. One that exists already is kept, with its edits."""
    unfinished, finished = state / ".demo-unfinished", state / ".demo"
    if not finished.exists():
        _lay_out(state, unfinished)
        await add_stewardship(_config(state), state, ADMIN)
        await load_files(_config(state), state, ADMIN)
        await add_operations(_config(state), state, ADMIN)
        await add_set_up(state, _config, *PEOPLE.values())
        unfinished.rename(finished)
    config = _config(state)
    # The server would bury the refusal of a newer store in a traceback.
    with closing(Store(config.store)) as store:
        await store.migrate()
    return config


def _config(state: Path) -> Config:
    # The environment is left out: it may name a real store.
    return load_config(state / "lakegraph.toml", environment={})


def _lay_out(state: Path, marker: Path) -> None:
    try:
        if marker.exists():
            shutil.rmtree(state)
        state.mkdir(parents=True, exist_ok=True)
        if any(state.iterdir()):
            raise BadInput(f"{state} holds other files. Give --state a new or empty folder.")
        marker.touch()
    except OSError as error:
        raise BadInput(f"Cannot build the demo in {state}: {error.strerror}.") from None
    shutil.copyfile(FOLDER / "lakegraph.toml", state / "lakegraph.toml")
    write_files(state)


def write_files(state: Path) -> None:
    today = datetime.now(UTC).date()
    shutil.copytree(FOLDER / "tools", state, dirs_exist_ok=True)
    write_tables(state.resolve() / "warehouse", today)
    (state / "manifest.json").write_text(json.dumps(manifest(today)))
    lines = (json.dumps(event) + "\n" for event in events(today))
    (state / "events.jsonl").write_text("".join(lines))


async def load_files(config: Config, state: Path, admin: Caller) -> None:
    section = {"kind": "openlineage", "path": state / "events.jsonl"}
    async with open_installation(config) as installation:
        services = installation.services
        settings = validate_section(SOURCE_KINDS, section, Path())
        posted = await installation.sources.ingested("openlineage", [settings])
        # Each source can map the columns that the earlier ones reported.
        lake, *tools = await services.catalog.syncs.syncables()
        problems = [
            line
            for each in (lake, posted, *tools)
            for line in (await services.catalog.syncs.run(each)).failures
        ]
        for person in PEOPLE.values():
            services.workspaces.people.note(person)
        await services.workspaces.people.save()
        curation = (FOLDER / "curation.graphql").read_text(encoding="utf-8")
        result = await SCHEMA.execute(curation, context_value=RequestContext(installation, admin))
        problems += [error.message for error in result.errors or ()]
    if problems:
        raise LakegraphError(f"The demo could not be built: {' '.join(problems)}")
