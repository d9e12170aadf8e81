"""Opens, joins, acknowledges and closes incidents, and logs each change of state.

Each step compares with what is stored, inside the write transaction. So replicas that reach the
same result log it once. An entry names no entity but its own, and has no figures.
"""

import secrets
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import select

from lakegraph.model.annotations import Expected, require_as_expected
from lakegraph.model.changes import ChangeAction
from lakegraph.model.errors import Conflict
from lakegraph.model.monitors import IncidentKind, IncidentResolution, IncidentState, MonitorKind
from lakegraph.monitors.causes import Cause
from lakegraph.monitors.rows import read_unclosed
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_name_id
from lakegraph.store.tables import incident_datasets, incidents
from lakegraph.store.transaction import Transaction

_D, _I = incident_datasets.c, incidents.c
_CURRENT = (
    select(_D.id, _D.name_id, _D.incident_id, _I.kind)
    .join_from(incident_datasets, incidents)
    .where(among(_D.name_id), _D.ended_at.is_(None))
)

# The id of a monitored name, and one of its two monitors.
MonitorKey = tuple[int, MonitorKind]


def attribute(tx: Transaction, workspace: str, causes: Mapping[MonitorKey, Cause]) -> None:
    """Put each failing monitor in the incident of its cause, which is opened if there is none."""
    unclosed = {
        (row.entity_id, IncidentKind(row.kind).monitor): row._asdict()
        for row in reversed(read_unclosed(tx.db, workspace))
    }
    current, moved = _current_places(tx, causes), []
    for (name_id, monitor), cause in causes.items():
        evidence = {"kind": cause.kind, "run_row_id": cause.run_row_id}
        if (incident := unclosed.get((cause.vertex.id, monitor))) is None:
            incident = unclosed[cause.vertex.id, monitor] = _open(tx, workspace, cause)
        elif cause.run_row_id and not evidence.items() <= incident.items():
            incident |= evidence
            tx.update(incidents, {incident["id"]: evidence})
        place = current.get((name_id, monitor))
        if place and place.incident_id == incident["id"]:
            continue
        key = {"incident_id": incident["id"], "name_id": name_id}
        tx.upsert(incident_datasets, key, {"since": tx.now, "ended_at": None, "resolution": None})
        if place:
            moved.append(place)
        else:
            after = {"monitor": monitor, "incident": incident["token"]}
            _log(tx, name_id, ChangeAction.MONITOR_FIRED, after)
    _end(tx, dict.fromkeys(moved, IncidentResolution.SUPERSEDED))


def release(tx: Transaction, ended: Mapping[MonitorKey, IncidentResolution]) -> None:
    """Take monitors out of their incidents, and close each incident that has none left."""
    _end(tx, {place: ended[key] for key, place in _current_places(tx, ended).items()})


def acknowledge(
    tx: Transaction, incident_id: int, actor: str, note: str | None, expected: Expected | None
) -> None:
    row = tx.db.execute(select(incidents).where(_I.id == incident_id)).first()
    if row is None or row.state == IncidentState.CLOSED:
        raise Conflict("The incident is closed.")
    require_as_expected(expected, row.state)
    if row.state == IncidentState.OPEN:
        values = {"acknowledged_by": actor, "acknowledged_at": tx.now, "note": note}
        tx.update(incidents, {row.id: values | {"state": IncidentState.ACKNOWLEDGED}})
        after = {"incident": row.token, "kind": row.kind, "note": note}
        _log(tx, row.name_id, ChangeAction.INCIDENT_ACKNOWLEDGED, after, actor)


def _current_places(tx: Transaction, keys: Collection[MonitorKey]) -> dict[MonitorKey, Any]:
    rows = tx.db.execute(_CURRENT, {"keys": {name_id for name_id, _ in keys}})
    return {key: r for r in rows if (key := (r.name_id, IncidentKind(r.kind).monitor)) in keys}


def _open(tx: Transaction, workspace: str, cause: Cause) -> dict[str, Any]:
    row: dict[str, Any] = {
        "workspace": workspace,
        "token": secrets.token_hex(16),
        "name_id": cause.vertex.name_id,
        "kind": cause.kind,
        "state": IncidentState.OPEN,
        "opened_at": tx.now,
        "run_row_id": cause.run_row_id,
        "verdict": cause.verdict,
    }
    (id_,) = tx.insert_for_ids(incidents, [row])
    after = {"incident": row["token"], "kind": cause.kind}
    _log(tx, cause.vertex.name_id, ChangeAction.INCIDENT_OPENED, after)
    return row | {"id": id_}


def _end(tx: Transaction, places: Mapping[Any, IncidentResolution]) -> None:
    if not places:
        return
    ended = {place.id: {"ended_at": tx.now, "resolution": how} for place, how in places.items()}
    tx.update(incident_datasets, ended)
    # It has recovered only if all of the last datasets to leave it have.
    by_weight = sorted(places.items(), key=lambda it: it[1] is not IncidentResolution.RECOVERED)
    resolutions = {place.incident_id: how for place, how in by_weight}
    has_some_left = select(_D.id).where(_D.incident_id == _I.id, _D.ended_at.is_(None)).exists()
    empty = select(incidents).where(among(_I.id, resolutions), ~has_some_left).order_by(_I.id)
    for row in tx.db.execute(empty).all():
        resolution = resolutions[row.id]
        closed = {"state": IncidentState.CLOSED, "closed_at": tx.now, "resolution": resolution}
        tx.update(incidents, {row.id: closed})
        after = {"incident": row.token, "kind": row.kind, "resolution": resolution}
        _log(tx, row.name_id, ChangeAction.INCIDENT_CLOSED, after)


def _log(
    tx: Transaction, name_id: int, action: ChangeAction, after: Any, actor: str | None = None
) -> None:
    if vertex := vertices_by_name_id(tx.db, [name_id]).get(name_id):
        append(tx, [Entry(vertex.urn, action, None, after, vertex.workspace, actor, name_id)])
