"""Finds the readable copies of columns that an engine keeps from a user."""
