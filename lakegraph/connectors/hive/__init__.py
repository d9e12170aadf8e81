"""A Hive Metastore."""
