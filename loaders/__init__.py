"""Batches, made afresh for each request and bound to its caller."""
