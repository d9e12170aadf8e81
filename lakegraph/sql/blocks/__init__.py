"""Reads the procedural SQL around a script's plain statements: routines, blocks and variables."""
