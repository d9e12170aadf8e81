"""Reads the events that Trino's HTTP event listener posts."""
