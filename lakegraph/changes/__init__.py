"""The change log as callers read it, inboxes, channels, and notices of planned changes."""
