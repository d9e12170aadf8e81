"""What an admin configures for a workspace, and the audit of that."""
