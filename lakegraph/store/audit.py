"""Appends to the audit log."""

from typing import Any

from lakegraph.model.caller import Caller
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import audit_entries
from lakegraph.store.transaction import Transaction


def audit(tx: Transaction, caller: Caller, action: AuditAction, before: Any, after: Any) -> None:
    """Log a change in that change's own transaction, unless it changed nothing."""
    if before != after:
        author = {"workspace": caller.workspace, "actor": caller.username, "at": tx.now}
        tx.insert(audit_entries, [{**author, "action": action, "before": before, "after": after}])
