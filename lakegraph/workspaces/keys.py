"""API keys, which machines and scripts send in the place of a token."""

import hashlib
import math
import re
import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from lakegraph.access.capabilities import require_role
from lakegraph.access.posters import record_poster
from lakegraph.model.caller import KEY_PREFIX, Caller, Role
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    Forbidden,
    NotFound,
    Unauthenticated,
    outcome_of,
)
from lakegraph.model.limits import Limits
from lakegraph.model.workspace import ApiKey, AuditAction, NewKey
from lakegraph.store.audit import audit
from lakegraph.store.store import Store
from lakegraph.store.tables import api_keys
from lakegraph.store.transaction import Transaction

# A key's use is recorded no more often than this.
LAST_USE_RESOLUTION = timedelta(minutes=1)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_K = api_keys.c
_BY_DIGEST = select(api_keys).where(_K.digest == bindparam("digest"))


class KeyRequest(NamedTuple):
    name: str
    roles: Collection[str] = ()
    expires_at: datetime | None = None
    user: str | None = None
    groups: Collection[str] = ()
    is_personal: bool = False


class KeyService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits

    async def caller(self, secret: str, issuer: str) -> Caller:
        """Return who a key stands for. Nothing is cached, so a revoked key stops everywhere."""
        row = await self._store.read_row(_BY_DIGEST, {"digest": _digest_of(secret)})
        now = datetime.now(UTC)
        if row is None or (row.owner and row.issuer != issuer):
            raise Unauthenticated("The key is not known. It may have been revoked.")
        if row.expires_at and row.expires_at <= now:
            raise Unauthenticated("The key has expired.")
        if not row.last_used_at or now - row.last_used_at >= LAST_USE_RESOLUTION:
            # A full disk must not stop reads.
            await outcome_of(self._store.write(_record_use, row.id))
        return Caller(
            row.engine_user or f"key:{row.name}",
            row.workspace,
            issuer if row.engine_user else "",
            tuple(row.roles),
            tuple(row.groups),
            token_expires_at=row.expires_at.timestamp() if row.expires_at else math.inf,
            is_impersonated=True,
            is_key=True,
            has_engine_user=row.engine_user is not None,
        )

    async def create(self, caller: Caller, request: KeyRequest) -> NewKey:
        """Make a key for a user of the API. It shows nothing that the caller does not see."""
        if caller.is_key:
            raise Forbidden("A key cannot make another key. Sign in to make one.")
        if request.is_personal:
            self._check_personal(caller, request)
            request = request._replace(user=caller.username, groups=caller.groups)
        else:
            require_role(caller, Role.PLATFORM_ADMIN)
            if set(request.roles) != {Role.INGESTER}:
                message = "A machine's key that is made here has the role `ingester` alone."
                raise BadInput(message, ["input", "roles"])
            request = request._replace(user=None, groups=())
        return await self.create_as_operator(caller, request)

    async def create_as_operator(self, creator: Caller, request: KeyRequest) -> NewKey:
        """Make a key with no check of what it may do."""
        if not _NAME.fullmatch(request.name):
            message = "A key's name has up to 100 letters, digits, `_`, `.` and `-`."
            raise BadInput(message, ["input", "name"])
        if request.expires_at and request.expires_at <= datetime.now(UTC):
            raise BadInput("The key would have expired already.", ["input", "expiresAt"])
        secret = KEY_PREFIX + secrets.token_urlsafe(32)
        return NewKey(await self._store.write(self._save, creator, request, secret), secret)

    async def listed(self, caller: Caller) -> list[ApiKey]:
        """List the caller's personal keys or, for an admin, all of the workspace's."""
        return list(map(_key_of, await self._store.read(_read_managed, caller)))

    async def revoke(self, caller: Caller, name: str, owner: str | None) -> ApiKey:
        return await self._store.write(_revoke, caller, name, owner)

    def _check_personal(self, caller: Caller, request: KeyRequest) -> None:
        # Engines grant by role, so even an admin cannot add one.
        if lacking := set(request.roles) - set(caller.roles):
            raise Forbidden(f"You do not have the role {min(lacking)}, so your key cannot.")
        days = self._limits.personal_key_days
        if not request.expires_at or request.expires_at > datetime.now(UTC) + timedelta(days=days):
            message = f"A personal key must expire within {days} days."
            raise BadInput(message, ["input", "expiresAt"])

    def _save(self, tx: Transaction, creator: Caller, request: KeyRequest, secret: str) -> ApiKey:
        owner = creator.username if request.is_personal else ""
        scope = {"workspace": creator.workspace, "owner": owner}
        if tx.db.scalar(select(_K.id).filter_by(**scope, name=request.name)):
            raise Conflict(f"There is a key called {request.name}. Revoke it first.")
        count = tx.db.scalar(select(func.count(_K.id)).filter_by(**scope)) or 0
        self._limits.check("keys", count + 1, "The number of keys")
        row = scope | {
            "name": request.name,
            "issuer": creator.issuer if owner else "",
            "digest": _digest_of(secret),
            "engine_user": request.user,
            "roles": sorted(set(request.roles)),
            "groups": sorted(set(request.groups)),
            "created_by": creator.username,
            "created_at": tx.now,
            "expires_at": request.expires_at,
        }
        tx.insert(api_keys, [row])
        key = _key_of(tx.db.execute(_BY_DIGEST, {"digest": row["digest"]}).one())
        audit(tx, creator, AuditAction.KEY_CHANGED, None, _logged(key))
        if replace(creator, roles=tuple(key.roles)).has(Role.INGESTER):
            # Whoever has the key can post, and then look at the result as themselves.
            record_poster(tx, creator)
        return key


def _digest_of(secret: str) -> str:
    # A key is 256 random bits, so a fast hash with no salt is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _record_use(tx: Transaction, row_id: int) -> None:
    tx.update(api_keys, {row_id: {"last_used_at": tx.now}})


def _read_managed(db: Connection, caller: Caller) -> list[Any]:
    query = select(api_keys).filter_by(workspace=caller.workspace).order_by(_K.owner, _K.name)
    if not caller.has(Role.PLATFORM_ADMIN):
        query = query.filter_by(owner=caller.username, issuer=caller.issuer)
    return list(db.execute(query))


def _revoke(tx: Transaction, caller: Caller, name: str, owner: str | None) -> ApiKey:
    rows = [row for row in _read_managed(tx.db, caller) if row.name == name]
    if owner is not None:
        rows = [row for row in rows if row.owner == owner]
    # With no owner, a machine's key is meant before any person's.
    rows = [row for row in rows if not row.owner] or rows
    if not rows:
        raise NotFound(f"There is no key called {name!r}.", inputPath=["input", "name"])
    if rows[1:]:
        owners = ", ".join(row.owner for row in rows)
        raise BadInput(f"{owners} each have such a key. Name its owner.", ["input", "owner"])
    tx.delete(api_keys, [rows[0].id])
    audit(tx, caller, AuditAction.KEY_CHANGED, _logged(key := _key_of(rows[0])), None)
    return key


def _key_of(row: Any) -> ApiKey:
    identity = (row.name, row.owner or None, row.engine_user, row.roles, row.groups)
    return ApiKey(*identity, row.created_by, row.created_at, row.expires_at, row.last_used_at)


def _logged(key: ApiKey) -> dict[str, Any]:
    expires_at = key.expires_at and key.expires_at.isoformat()
    reads_as = {"user": key.user, "roles": key.roles, "groups": key.groups}
    return {"name": key.name, "owner": key.owner, **reads_as, "expiresAt": expires_at}
