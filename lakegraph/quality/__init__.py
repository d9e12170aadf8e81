"""Data-quality rules."""
