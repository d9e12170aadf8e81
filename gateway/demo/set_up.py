"""What the home page and the administration pages show."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from gateway.demo.steps import Steps
from lakegraph.model.caller import Caller

# That of the sign-in links. What a person follows and has viewed is kept by issuer and name.
LOCAL_ISSUER = "lakegraph"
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


async def add_set_up(steps: Steps, analyst: Caller) -> None:
    with closing(sqlite3.connect(steps.state / "support.db")) as database:
        database.executescript(SUPPORT)
    (steps.state / "finance.sql").write_text(SCRIPT)
    for operation, caller in (("Admin", steps.admin), ("Analyst", analyst)):
        await steps.ask("set_up.graphql", operation, replace(caller, issuer=LOCAL_ISSUER))
