import pytest

from lakegraph.connectors.lake.connector import LakeEngine
from lakegraph.model.caller import Caller
from lakegraph.model.grants import Grant
from tests.services.ranger import RangerDouble

GUARDED = ("raw.orders", "curated.customers")


@pytest.fixture
def ranger(monkeypatch):
    """The small lake also lists what this Ranger allows, as Trino does with Ranger's plugin."""
    own_grants = LakeEngine._grants

    def grants(engine, who):
        allowed = [
            table
            for table in GUARDED
            if isinstance(who, Caller)
            and double.allows(who.username, who.groups, "select", "lake", *table.split("."), "id")
        ]
        return [*own_grants(engine, who), *(Grant(users=["*"], tables=[t]) for t in allowed)]

    monkeypatch.setattr(LakeEngine, "_grants", grants)
    with RangerDouble() as double:
        double.add_user("analyst", "nia", "mel")
        yield double


@pytest.fixture
def guarded(start, ranger):
    """Starts a gateway whose lake has that Ranger."""
    return lambda **keys: start(ranger={"lake": ranger.settings | keys})
