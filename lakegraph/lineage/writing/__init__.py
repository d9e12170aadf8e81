"""Merges the records that sources report into the stored facts."""
