"""The `openlineage` source."""
