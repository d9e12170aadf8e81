"""Deletes old records that no graph depends on."""
