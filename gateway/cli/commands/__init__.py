"""The commands and their flags. Each imports what it needs when it runs, to start quickly."""
