"""One service of an Oracle Database, 12.2 or later."""
