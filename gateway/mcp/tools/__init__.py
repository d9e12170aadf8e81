"""The tools, one to a module."""
