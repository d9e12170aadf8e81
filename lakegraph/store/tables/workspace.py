"""A workspace's configuration, what its users save and send, annotations and quality."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, UniqueConstraint

from lakegraph.store.column_types import Id, Instant, Json
from lakegraph.store.tables.base import define_table, hash_index, optional, reference, required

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

api_keys = define_table(
    "api_keys",
    required("workspace"),
    required("name"),
    # Both are empty for a machine's key. A personal key works only under its owner's issuer.
    required("owner"),
    required("issuer"),
    required("digest"),
    optional("engine_user"),
    required("roles", Json),
    required("groups", Json),
    required("created_by"),
    required("created_at", Instant),
    optional("expires_at", Instant),
    optional("last_used_at", Instant),
    UniqueConstraint("digest"),
    UniqueConstraint("workspace", "owner", "name"),
)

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

# The users and groups that tokens have named.
seen_people = define_table(
    "seen_people", required("workspace"), required("owner"), UniqueConstraint("workspace", "owner")
)

# The roles and groups of each user's latest token.
seen_memberships = define_table(
    "seen_memberships",
    required("workspace"),
    required("username"),
    required("roles", Json),
    required("groups", Json),
    UniqueConstraint("workspace", "username"),
)

# One row for each person who called on a day, and for each search.
activity = define_table(
    "activity",
    required("workspace"),
    required("kind"),
    # The start of the UTC day.
    required("day", Instant),
    # A visit's person. A search's is a digest that leads to neither its person nor its text.
    required("token"),
    UniqueConstraint("workspace", "kind", "day", "token"),
)

# The words that people chose to send to the stewards.
reported_searches = define_table(
    "reported_searches",
    required("workspace"),
    required("person"),
    required("text"),
    required("day", Instant),
    Index(None, "person"),
)

# The users and groups that an identity provider has sent over SCIM.
provisioned_people = define_table(
    "provisioned_people",
    required("workspace"),
    required("kind"),
    required("folded_name"),
    required("is_active", Boolean),
    # Both are null once the name is deleted or given up. The row then shows that its holder left.
    optional("resource_id"),
    optional("resource", Json),
    UniqueConstraint("workspace", "kind", "folded_name"),
    Index(None, "resource_id"),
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
    # Both are null for an alert, which has the next two instead.
    Column("notice_id", Id, ForeignKey("notices.id", ondelete="CASCADE"), index=True),
    optional("owner"),
    optional("workspace"),
    optional("queued_at", Instant),
    required("token"),
    # The name of its channel.
    required("webhook"),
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

accepted_leaks = define_table(
    "accepted_leaks",
    required("workspace"),
    # Empty for every user.
    required("username"),
    # The URNs of two columns, or of what holds some.
    required("origin"),
    required("copy"),
    # Between two columns, how the values flowed then. A flow that keeps more is not accepted.
    required("flow"),
    required("reason"),
    required("actor"),
    required("at", Instant),
    Index(None, "workspace", "username"),
)


annotations = define_table(
    "annotations",
    reference("name_id", "names"),
    required("column_path"),
    required("attribute"),
    # The source is empty for a user's edit.
    required("source"),
    required("value", Json),
    required("observed_at", Instant),
    Index(None, "name_id", "attribute"),
)

changes = define_table(
    "changes",
    required("workspace"),
    # Null for a definition, and for what a sync saw.
    Column("name_id", Id, ForeignKey("names.id"), index=True),
    required("column_path"),
    required("urn"),
    required("action"),
    optional("actor"),
    required("at", Instant),
    # A cursor uses this instead of the id, whose gaps would count what the reader may not see.
    required("token"),
    optional("before", Json),
    optional("after", Json),
    UniqueConstraint("token"),
    hash_index("urn"),
)

# Every URN that a name has had, so that old URNs and ids keep resolving.
known_urns = define_table(
    "known_urns", reference("name_id", "names", index=True), required("urn"), hash_index("urn")
)

# A table's quality config is an annotation. This row tracks the work that it causes.
quality_configs = define_table(
    "quality_configs",
    reference("name_id", "names"),
    required("version", Id),
    Column("due_at", Instant, index=True),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("name_id"),
)

quality_runs = define_table(
    "quality_runs",
    reference("name_id", "names", index=True),
    required("token"),
    # Both are empty for a table's own rules. The second is a digest of the job or project.
    required("source"),
    required("reporter"),
    required("trigger"),
    optional("actor"),
    required("started_at", Instant),
    Column("ended_at", Instant, index=True),
    # A run that has not ended by this time was abandoned.
    optional("deadline_at", Instant),
    Column("is_exported", Boolean, nullable=False, index=True),
    UniqueConstraint("token", "name_id"),
)

quality_results = define_table(
    "quality_results",
    reference("run_id", "quality_runs", index=True, cascade=True),
    reference("name_id", "names"),
    # This is the same in each run, for as long as the rule is unchanged.
    required("key"),
    required("rule_name"),
    required("severity"),
    optional("author"),
    # What a caller must see to be shown the result. Each is [another table's name id or null,
    # column or null].
    required("needs", Json),
    required("status"),
    optional("failed_rows", Id),
    optional("message"),
    optional("detail"),
    optional("ran_as"),
    # True if that user had masks or row filters on what it read. Null if that was not recorded.
    optional("was_restricted", Boolean),
    required("observed_at", Instant),
    required("is_latest", Boolean),
    Index(None, "name_id", "is_latest"),
)
