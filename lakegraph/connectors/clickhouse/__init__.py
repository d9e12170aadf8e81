"""A ClickHouse server, over its HTTP interface."""
