"""Compares two versions of a dbt project or of a folder of SQL, without any store."""
