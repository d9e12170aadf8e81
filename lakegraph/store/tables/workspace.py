"""The tables of a workspace's configuration, and of what its users save and send."""

from sqlalchemy import Boolean, Column, Index, Integer, UniqueConstraint

from lakegraph.store.column_types import Instant, Json
from lakegraph.store.tables.base import define_table, optional, reference, required

sources = define_table(
    "sources",
    required("workspace"),
    required("name"),
    required("kind"),
    required("origin"),
    required("settings", Json),
    UniqueConstraint("workspace", "name"),
)

workspace_values = define_table(
    "workspace_values",
    required("workspace"),
    required("key"),
    required("value"),
    UniqueConstraint("workspace", "key"),
)

# The users who have posted lineage, or have saved a source that reads a server.
posters = define_table("posters", required("person"), UniqueConstraint("person"))

audit_entries = define_table(
    "audit_entries",
    required("workspace"),
    required("action"),
    required("actor"),
    required("at", Instant),
    optional("before", Json),
    optional("after", Json),
    Index(None, "workspace", "id"),
)

definitions = define_table(
    "definitions",
    required("workspace"),
    required("kind"),
    required("key"),
    required("details", Json),
    # The source that defined it, or empty once a user has saved it.
    required("source"),
    # Entities keep referring to a removed definition, and show it once its name is saved again.
    required("is_removed", Boolean),
    UniqueConstraint("workspace", "key"),
)

contacts = define_table(
    "contacts",
    required("workspace"),
    required("owner"),
    required("ways", Json),
    UniqueConstraint("workspace", "owner"),
)

recent_views = define_table(
    "recent_views",
    required("person"),
    # Each is [URN, instant], the latest first.
    required("views", Json),
    UniqueConstraint("person"),
)

notices = define_table(
    "notices",
    required("token"),
    required("sender"),
    required("sent_at", Instant),
    required("restricted_count", Integer),
    required("unowned_count", Integer),
    required("truncated", Boolean),
    UniqueConstraint("token"),
)

deliveries = define_table(
    "deliveries",
    reference("notice_id", "notices", index=True, cascade=True),
    required("token"),
    required("webhook"),
    required("owner"),
    required("body"),
    required("state"),
    required("attempts", Integer),
    Column("due_at", Instant, index=True),
    optional("problem"),
)

access_requests = define_table(
    "access_requests",
    required("token"),
    required("workspace"),
    required("person"),
    required("requester"),
    required("asked_for"),
    # The reference is resolved only when someone reads the request, and as that reader. It is null
    # for a node that is no table.
    optional("ref", Json),
    required("reason"),
    required("requested_at", Instant),
    required("state"),
    optional("decided_by"),
    optional("decided_at", Instant),
    optional("note"),
    optional("problem"),
    UniqueConstraint("token"),
    Index(None, "person"),
    Index(None, "workspace", "state"),
)
