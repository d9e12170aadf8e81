"""A workspace's configuration, which admins change, and the audit log of those changes."""
