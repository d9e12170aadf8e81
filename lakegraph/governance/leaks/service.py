"""Reports a user's leaks to a steward: ranked, paged, audited, and with who has read them."""

from bisect import bisect_right
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain
from typing import NamedTuple

from cachetools import TLRUCache

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.governance.leaks.acceptances import AcceptanceService
from lakegraph.governance.leaks.gaps import Gaps
from lakegraph.governance.leaks.search import LeakSearch
from lakegraph.governance.leaks.starts import StartReader
from lakegraph.governance.leaks.visible_lineage import VisibleLineage
from lakegraph.lineage.usage import UsageService
from lakegraph.lineage.walker import Walker, count_walk
from lakegraph.model.annotations import Attribute, Owner, OwnerKind, OwnerStatus
from lakegraph.model.caller import Caller, Role, checked_name
from lakegraph.model.entities import Catalog, Column, Entity, Schema, Table, with_members
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.model.leaks import Leak, LeakGap, LeakGapCode, LeakReport, LeakSubject, Restriction
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, SortKey
from lakegraph.model.urn import Ref
from lakegraph.model.usage import Period
from lakegraph.model.workspace import AuditAction
from lakegraph.store.annotations import members, read_with_ancestors
from lakegraph.store.audit import audit
from lakegraph.store.memberships import Membership
from lakegraph.store.people import SeenPeople
from lakegraph.store.store import Store

# Reports that are being paged through. Each may be large.
KEPT_REPORTS = 4
_ALL_TIME = Period(None)


class LeakRequest(NamedTuple):
    user: str
    # Each is None to take it from the user's latest token.
    roles: Sequence[str] | None
    groups: Sequence[str] | None
    within: Ref | None
    includes_accepted: bool


class _Report(NamedTuple):
    # Both are in order of rank.
    leaks: Sequence[Leak]
    open_leaks: Sequence[Leak]
    restricted_column_count: int
    gaps: Sequence[LeakGap]
    # When the oldest of the caller's listings that it rests on expires, by the monotonic clock.
    expires_at: float


def _rank(leak: Leak) -> SortKey:
    is_whole_table = leak.restriction is Restriction.TABLE_DENIED
    ranks = (not leak.tags, leak.flow.weakness, bool(leak.doubt), is_whole_table)
    return (*map(int, ranks), leak.copy_name, leak.origin_name, int(leak.is_second_catalog))


LEAKS: Order[Leak] = Order("leaks", _rank, (int, int, int, int, str, str, int))


@dataclass(eq=False)
class LeakService:
    _store: Store
    _access: Access
    _walker: Walker
    _starts: StartReader
    _acceptances: AcceptanceService
    _usage: UsageService
    _people: SeenPeople
    _limits: Limits

    def __post_init__(self) -> None:
        self._kept = TLRUCache[Hashable, _Report](KEPT_REPORTS, lambda _, it, __: it.expires_at)

    async def report(
        self, caller: Caller, request: LeakRequest, page_request: PageRequest
    ) -> LeakReport | None:
        """Return a page, or None if `within` finds nothing. A first page is never cached."""
        require_role(caller, Role.STEWARD)
        after = LEAKS.start(page_request, self._limits)
        subject, within = await self._subject(caller, request), None
        if request.within:
            if not (within := await self._access.lookup.one(caller, request.within, ["within"])):
                return None
            if not isinstance(within, Catalog | Schema | Table):
                raise BadInput("`within` must be an engine's catalog, schema or table.", ["within"])
        key = self._access.visibility.key_of(caller), subject, within and within.urn
        if after is None or (report := self._kept.get(key)) is None:
            report = self._kept[key] = await self._audited_report(caller, subject, within)
        listed = report.leaks if request.includes_accepted else report.open_leaks
        start = 0 if after is None else bisect_right(listed, after, key=_rank)
        page = LEAKS.page(listed[start : start + page_request.first + 1], page_request, len(listed))
        if not page.has_next_page:
            self._kept.pop(key, None)
        page.nodes = await self._with_details(caller, subject.name, page.nodes)
        return LeakReport(
            **vars(page),
            user=subject,
            restricted_column_count=report.restricted_column_count,
            accepted_count=len(report.leaks) - len(report.open_leaks),
            gaps=report.gaps,
            warnings=await self._walker.warnings(caller),
        )

    async def _audited_report(
        self, caller: Caller, subject: LeakSubject, within: Entity | None
    ) -> _Report:
        count_walk(caller, self._limits)
        self._access.reads.count(caller)
        asked = {"user": subject.name, "roles": subject.roles, "groups": subject.groups}
        await self._store.write(audit, caller, AuditAction.LEAKS_CHECKED, None, asked)
        return await self._walker.retry_on_merge(partial(self._find, caller, subject, within))

    async def _subject(self, caller: Caller, request: LeakRequest) -> LeakSubject:
        name = checked_name(request.user, ["user"])
        given = [
            None if names is None else tuple(sorted({checked_name(it, [at]) for it in names}))
            for at, names in (("roles", request.roles), ("groups", request.groups))
        ]
        known: Membership | None = Membership(caller.roles, caller.groups)
        if name != caller.username:
            known = await self._people.memberships.of(caller.workspace, name)
        defaults = known or ((None, None) if given == [None, None] else ((), ()))
        roles, groups = (d if it is None else it for it, d in zip(given, defaults, strict=True))
        (status,) = await self._people.statuses(caller, [Owner(OwnerKind.USER, name)])
        return LeakSubject(name, status, roles, groups)

    async def _find(self, caller: Caller, subject: LeakSubject, within: Entity | None) -> _Report:
        access, gaps, partial_list = self._access, Gaps(), PartialList(self._access, caller)
        roles, groups = tuple(subject.roles or ()), tuple(subject.groups or ())
        # Only for the caller is there a token, which an engine may need.
        user = caller
        if subject.name != caller.username:
            user = Caller(subject.name, caller.workspace, is_impersonated=True)
        user = replace(user, roles=roles, groups=groups)
        inquiry = access.user_rights.inquiry(caller, user, subject.groups is not None, gaps.add)
        lineage = VisibleLineage(
            self._store, access, self._walker, self._limits, caller, partial_list
        )
        search = LeakSearch(self._walker, self._limits, caller, lineage, inquiry, gaps)
        starts = await self._starts.read(caller.workspace)
        is_known = subject.status is not OwnerStatus.UNKNOWN
        leaks, restricted_count = await search.run(starts, within, is_known=is_known)
        partial_list.raise_if_unavailable(lineage.columns)
        for warning in partial_list.warnings:
            gaps.add(LeakGapCode.UNAVAILABLE, warning.message)
        await self._mark_tags(caller, leaks)
        await self._acceptances.mark(caller, subject.name, leaks)
        leaks = await self._walker.run_on_thread(caller, partial(sorted, leaks, key=_rank))
        open_leaks = [leak for leak in leaks if not leak.acceptance]
        expires_at = access.visibility.expiry_for(caller)
        return _Report(leaks, open_leaks, restricted_count, gaps.listed(), expires_at)

    async def _mark_tags(self, caller: Caller, leaks: Sequence[Leak]) -> None:
        """Give each leak the governed tags of its ends, of their fields and of what holds them."""
        ends = {end for leak in leaks for end in (leak.origin, leak.copy)}
        parts = {end: list(with_members([end])) for end in ends}
        columns = [column for its in parts.values() for column in its]
        stored = await read_with_ancestors(self._store, caller.workspace, Attribute.TAGS, columns)
        among = self._access.governed_tags.among
        tags = {
            end: among(tag for each in its for own in stored[each] if own for tag in members(own))
            for end, its in parts.items()
        }
        for leak in leaks:
            leak.tags = sorted(tags[leak.origin] | tags[leak.copy])

    async def _with_details(self, caller: Caller, user: str, leaks: Sequence[Leak]) -> list[Leak]:
        owned = {each for leak in leaks for each in (leak.copy, leak.job) if each}
        owners = await self._access.capabilities.nearest_owners(caller, owned)
        reads = await self._last_reads(caller, user, {leak.copy for leak in leaks})
        return [
            replace(
                leak,
                owners=sorted(
                    {*owners[leak.copy], *(owners[leak.job] if leak.job else ())}, key=str
                ),
                has_read=bool(reads[leak.copy]) if leak.copy in reads else None,
                last_read_at=reads.get(leak.copy),
            )
            for leak in leaks
        ]

    async def _last_reads(
        self, caller: Caller, user: str, columns: Collection[Column]
    ) -> dict[Column, datetime | None]:
        """Find when the user last read each column, if ever. One is left out if that is unknown."""
        usages = await self._usage.of_columns(caller, [(each, _ALL_TIME) for each in columns])
        found: dict[Column, datetime | None] = {}
        for column, usage in zip(columns, map(unwrap, usages), strict=True):
            if usage is None:
                continue
            times = [tally.last_at for tally in usage.tallies if tally.reader_name == user]
            # A query may have been theirs if it has no user, and of this column if it has none.
            unnamed = (tally for tally in usage.tallies if not tally.reader_name)
            vague = (tally for tally in usage.uncertain if tally.reader_name in (user, None))
            if times or not any(chain(unnamed, vague)):
                found[column] = max(times, default=None)
        return found
