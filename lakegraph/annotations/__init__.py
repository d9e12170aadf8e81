"""Descriptions, tags, owners, and the log of their changes."""
