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
from gateway.demo.steps import FOLDER, Steps, open_steps
from gateway.demo.stewardship import add_stewardship
from gateway.demo.tables import write_tables
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput
from lakegraph.store.store import Store

EXAMPLES = FOLDER / "examples.graphql"
ADMIN = Caller("admin", roles=(Role.PLATFORM_ADMIN,), groups=("data-platform",))
ANALYST = Caller("analyst", groups=("analytics",))
PEOPLE = {
    "admin, who sees and may edit everything": ADMIN,
    "analyst, who sees curated and marts, and no ssn column": ANALYST,
}


async def prepare_demo(state: Path) -> Config:
    """Build the demo. One that exists already is kept, with its edits."""
    unfinished, finished = state / ".demo-unfinished", state / ".demo"
    if not finished.exists():
        _lay_out(state, unfinished)
        async with open_steps(_config(state), state, ADMIN) as steps:
            await add_stewardship(steps)
            await load_files(steps)
            await add_operations(steps)
            await add_set_up(steps, ANALYST)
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


async def load_files(steps: Steps) -> None:
    # Each source can map the columns that the earlier ones reported.
    await steps.sync_lake()
    await steps.ingest("openlineage", {"kind": "openlineage", "path": steps.state / "events.jsonl"})
    await steps.sync_sources()
    people = steps.installation.services.workspaces.people
    for person in PEOPLE.values():
        people.note(person)
    await people.save()
    await steps.ask("curation.graphql")
