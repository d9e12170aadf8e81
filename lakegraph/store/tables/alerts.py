"""The states whose changes are logged, users' inboxes, and each channel's place in the log."""

from sqlalchemy import UniqueConstraint

from lakegraph.store.column_types import Id, Json
from lakegraph.store.tables.base import define_table, hash_index, reference, required

# What the change log last said of a job, a table or a sync, so that it says each thing once.
logged_states = define_table(
    "logged_states",
    required("workspace"),
    required("kind"),
    required("subject"),
    required("value", Json),
    hash_index("subject"),
)

follows = define_table(
    "follows",
    required("person"),
    reference("name_id", "names"),
    # The end of the change log when the user began to follow.
    required("since_id", Id),
    UniqueConstraint("person", "name_id"),
)

read_marks = define_table(
    "read_marks",
    required("person"),
    # The entries up to this one are read, and later ones are not, except for those listed.
    required("through_id", Id),
    required("exceptions", Json),
    UniqueConstraint("person"),
)

channel_positions = define_table(
    "channel_positions",
    required("channel"),
    required("workspace"),
    required("last_id", Id),
    # The earlier entries that could not yet be checked for the channel's user.
    required("waiting_ids", Json),
    UniqueConstraint("channel", "workspace"),
)
