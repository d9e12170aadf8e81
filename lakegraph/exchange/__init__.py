"""Metadata in bulk: applying files and lists of edits, and exporting."""
