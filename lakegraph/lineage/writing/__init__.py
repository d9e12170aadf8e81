"""Merges what sources say into the facts."""
