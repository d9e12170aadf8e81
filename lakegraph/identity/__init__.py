"""Which reported names are one entity, and the edges between those entities."""
