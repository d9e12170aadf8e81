"""What the home page and the administration pages show, added to a demo that is otherwise built."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gateway.config import Config
from gateway.execution import SCHEMA, RequestContext
from gateway.wiring import open_installation
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError

OPERATIONS = Path(__file__).with_name("set_up.graphql")
# That of the sign-in links. What a person follows and has viewed is kept by issuer and name.
LOCAL_ISSUER = "lakegraph"
REACH = """
# Connections and sources that an admin saves may read this folder, which has support.db.
[reach]
folders = ["."]
"""
SUPPORT = """
CREATE TABLE agents (agent_id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE tickets (ticket_id INTEGER PRIMARY KEY, agent_id INTEGER, subject TEXT, state TEXT);
INSERT INTO agents VALUES (1, 'Billing desk'), (2, 'Delivery desk');
INSERT INTO tickets VALUES (1, 1, 'Charged twice', 'solved'), (2, 2, 'Parcel is late', 'open');
"""
# It names a table of the lake by a host that no engine declares, so that name is unmatched.
SCRIPT = """CREATE TABLE reports.best_buyers AS
SELECT customer_id, lifetime_value FROM marts.customer_value WHERE lifetime_value > 1000;
"""


async def add_set_up(
    state: Path, config_of: Callable[[Path], Config], admin: Caller, analyst: Caller
) -> None:
    with closing(sqlite3.connect(state / "support.db")) as database:
        database.executescript(SUPPORT)
    (state / "finance.sql").write_text(SCRIPT)
    with (state / "lakegraph.toml").open("a") as file:
        file.write(REACH)
    operations = OPERATIONS.read_text(encoding="utf-8")
    async with open_installation(config_of(state)) as installation:
        for name, caller in (("Admin", admin), ("Analyst", analyst)):
            context = RequestContext(installation, replace(caller, issuer=LOCAL_ISSUER))
            result = await SCHEMA.execute(operations, context_value=context, operation_name=name)
            if result.errors:
                raise LakegraphError(f"The demo could not be built: {result.errors[0].message}")
