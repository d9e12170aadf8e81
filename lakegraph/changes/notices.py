"""Notifies the owners of whatever a planned change affects, as far as its sender can see."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.recipients import seen_by_owner
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import log_change
from lakegraph.changes.outbox import Outbox, enqueue
from lakegraph.changes.wording import identify, notice_message
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.lineage.change_checks import ChangeCheckService
from lakegraph.model.annotations import Owner
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction, ChangeNotice, Delivery, DeliveryState
from lakegraph.model.entities import Column, Dataset, Entity, dataset_or_self
from lakegraph.model.errors import BadInput, NotFound, Unsupported
from lakegraph.model.impact import Breakage, ChangeCheck, PlannedChange, ProposedChange
from lakegraph.model.limits import Limits
from lakegraph.model.paths import split_name
from lakegraph.model.urn import Ref
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.store import Store
from lakegraph.store.tables import deliveries, notices
from lakegraph.store.transaction import Transaction

_UNNAMED = {"urn": None, "qualifiedName": None}


class NoticePlan(NamedTuple):
    """A planned change, as its sender describes it."""

    ref: Ref
    change: PlannedChange
    message: str | None
    effective_at: datetime | None
    # The sender chooses to name the subject, and the affected columns, to every owner.
    discloses_names: bool


class NoticeService:
    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        checks: ChangeCheckService,
        outbox: Outbox,
        limits: Limits,
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._checks = checks
        self.outbox = outbox
        self._limits = limits

    async def send(self, caller: Caller, plan: NoticePlan) -> ChangeNotice:
        subject = await self._access.authorize_change(caller, plan.ref, Capability.EDIT_METADATA)
        if not isinstance(subject, Dataset | Column):
            raise BadInput("`ref` must name a dataset or a column.", ["input", "ref"])
        length, channels = len(plan.message or ""), self.outbox.channels.of(caller.workspace)
        self._limits.check("description_characters", length, "The message's length")
        hooks = [name for name, hook in channels.items() if hook.takes_notices]
        if not hooks:
            raise Unsupported("No webhook or mail channel of this workspace takes notices.")
        proposed = ProposedChange(plan.ref, None, plan.change)
        if (check := await self._checks.check(caller, proposed)) is None:
            raise NotFound("Nothing that you can see has that ref.", inputPath=["input", "ref"])
        token = secrets.token_hex(16)
        details = {
            "change": plan.change,
            "message": plan.message,
            "effectiveAt": plan.effective_at and plan.effective_at.isoformat(),
        }
        shared = {"notice": token, "workspace": caller.workspace, "sender": caller.username}
        by_owner = await self._parts_by_owner(caller, subject, check, plan.discloses_names)

        def write(tx: Transaction) -> ChangeNotice:
            summary = {"token": token, "sender": caller.person, "sent_at": tx.now}
            (notice_id,) = tx.insert_for_ids(notices, [summary | _omission_counts(check)])
            for owner, part in by_owner.items():
                message = notice_message(shared | details | part)
                for hook in hooks:
                    body = self.outbox.render(hook, message)
                    enqueue(tx, hook, body, notice_id=notice_id, owner=str(owner))
            dataset = dataset_or_self(subject)
            name_id = stored_name(tx, self._entity_resolver, caller.workspace, dataset)
            log_change(tx, caller, subject, name_id, ChangeAction.NOTICE_SENT, None, details)
            stored = _read_notice(tx.db, caller, token)
            assert stored
            return stored

        notice = await self._store.write(write)
        self.outbox.wake()
        return notice

    async def sent(self, caller: Caller, token: str) -> ChangeNotice | None:
        """Find a notice for its sender alone, since its recipients reveal what the sender sees."""
        return await self._store.read(_read_notice, caller, token)

    async def _parts_by_owner(
        self, caller: Caller, subject: Dataset | Column, check: ChangeCheck, discloses_names: bool
    ) -> Mapping[Owner, dict[str, Any]]:
        """Build each owner's part of the notice."""
        affected = defaultdict[Owner, list[tuple[Entity, Breakage, bool]]](list)
        for breaks, reached in ((True, check.breaks), (False, check.may_break)):
            for each in reached:
                if entity := each.node.entity:
                    for owner in each.owners:
                        affected[owner].append((entity, each, breaks))
        contacts = (await vocabulary_of(self._store, caller.workspace)).contacts
        dataset = subject.dataset if isinstance(subject, Column) else subject
        column = subject.parts if isinstance(subject, Column) else ()

        async def part(owner: Owner) -> dict[str, Any]:
            owned = (e for e, each, _ in affected[owner] if each.columns and isinstance(e, Dataset))
            to_check = () if discloses_names else {dataset, *owned}
            seen = await seen_by_owner(self._access, caller.workspace, owner, to_check)

            def is_named(entity: Entity, parts: Sequence[str]) -> bool:
                if discloses_names or not isinstance(entity, Dataset):
                    return True
                return entity in seen and (not parts or seen[entity].spell(parts) is not None)

            return {
                "subject": identify(subject) | ({} if is_named(dataset, column) else _UNNAMED),
                "owner": {
                    "kind": owner.kind,
                    "name": owner.name,
                    "contacts": contacts.get(owner, ()),
                },
                "affected": [
                    identify(entity)
                    | {
                        "breaks": breaks,
                        "columns": [p for p in each.columns if is_named(entity, split_name(p))],
                    }
                    for entity, each, breaks in affected[owner]
                ],
            }

        owners = sorted(affected, key=str)
        return dict(zip(owners, await asyncio.gather(*map(part, owners)), strict=True))


def _omission_counts(check: ChangeCheck) -> dict[str, Any]:
    reached = [*check.breaks, *check.may_break]
    return {
        "restricted_count": sum(each.node.entity is None for each in reached),
        "unowned_count": sum(bool(each.node.entity) and not each.owners for each in reached),
        "truncated": check.truncated,
    }


def _read_notice(db: Connection, caller: Caller, token: str) -> ChangeNotice | None:
    notice = db.execute(select(notices).filter_by(token=token, sender=caller.person)).first()
    if notice is None:
        return None
    rows = db.execute(select(deliveries).filter_by(notice_id=notice.id).order_by(deliveries.c.id))
    sent = [
        Delivery(Owner.parse(r.owner), r.webhook, DeliveryState(r.state), r.attempts, r.problem)
        for r in rows
    ]
    omitted = (notice.restricted_count, notice.unowned_count, notice.truncated)
    return ChangeNotice(token, notice.sent_at, sent, *omitted)
