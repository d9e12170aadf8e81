"""The changes that admins, and the config file, make to the topology."""
