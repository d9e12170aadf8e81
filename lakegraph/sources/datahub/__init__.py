"""The DataHub source, which reads DataHub's metadata service (GMS) or its metadata files."""
