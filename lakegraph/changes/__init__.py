"""The change log as callers read it, and notices of changes to come."""
