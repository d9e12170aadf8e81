"""The `lake` engine: a folder of Delta tables."""
