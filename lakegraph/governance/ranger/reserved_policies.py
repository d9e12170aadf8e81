"""The policies that reserved schemas should have, whatever Ranger holds now."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from lakegraph.connectors.ranger_settings import RangerSettings
from lakegraph.governance.policy_engine import Reservations, Resource
from lakegraph.governance.ranger.matching import ANY, levels_of, literal, literal_resource
from lakegraph.governance.ranger.wire import OVERRIDE, PUBLIC, Item, RangerPolicy
from lakegraph.model.errors import BadConfig
from lakegraph.model.permissions import Principal, PrincipalKind

LABEL = "lakegraph-bootstrap"


def reserved_policies(
    reservations: Reservations, settings: RangerSettings
) -> Iterator[RangerPolicy]:
    """One for each schema name, the internal ones first."""

    def policy(kind: str, schema: str, catalogs: Collection[str]) -> RangerPolicy:
        return RangerPolicy(
            service=settings.service,
            name=f"lakegraph: {kind} schema {schema}",
            description="Kept by Lakegraph's bootstrap, which undoes any edit.",
            is_enabled=True,
            is_audit_enabled=True,
            policy_labels=(LABEL,),
            resources=levels_of([catalogs, [schema], [ANY], [ANY]]),
        )

    names = sorted({*reservations.service_users, *settings.internal_users})
    users = [Principal(PrincipalKind.USER, literal(name)) for name in names]
    public = Item().for_only([PUBLIC])
    allowed = (Item().for_only(users).with_types(["all"]),) if users else ()
    for schema, catalogs in _catalogs_by_schema(reservations.internal_schemas, [ANY]):
        # At equal priority a deny wins, so no other policy can open the schema.
        yield policy("internal", schema, catalogs).but(
            policy_priority=OVERRIDE,
            policy_items=allowed,
            deny_policy_items=(public.with_types(["all"]),),
            deny_exceptions=allowed,
        )

    if settings.public_catalogs is None and any(len(s) == 1 for s in reservations.system_schemas):
        raise BadConfig(
            "Set Ranger's `public_catalogs` to the catalogs whose system schemas everyone may "
            'read. Everyone then sees those catalogs\' names. It may be [] or ["*"].'
        )
    opened = [c if c == ANY else literal(c).lower() for c in settings.public_catalogs or ()]
    for schema, catalogs in _catalogs_by_schema(reservations.system_schemas, opened):
        reading = public.with_types(["select", "show"])
        yield policy("system", schema, catalogs).but(policy_items=(reading,))


def _catalogs_by_schema(
    schemas: Collection[Resource], every_catalog: Collection[str]
) -> list[tuple[str, set[str]]]:
    found: dict[str, set[str]] = defaultdict(set)
    for each in schemas:
        *catalog, schema = literal_resource(each, depth=2)
        found[schema].update(catalog or every_catalog)
    return [
        (schema, {ANY} if ANY in catalogs else catalogs)
        for schema, catalogs in sorted(found.items())
        if catalogs
    ]
