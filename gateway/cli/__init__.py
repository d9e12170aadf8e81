"""The `lakegraph` command."""
