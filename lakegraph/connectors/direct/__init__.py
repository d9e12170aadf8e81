"""Serves a connector's blocking client as an engine, with threads, deadlines and grants."""
