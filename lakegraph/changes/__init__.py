"""The change log as callers read it, and notices of planned changes."""
