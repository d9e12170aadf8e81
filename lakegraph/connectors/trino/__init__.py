"""The `trino` engine."""
