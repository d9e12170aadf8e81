"""Lets old records go, as far as no graph depends on them."""
