"""The Dataiku DSS source, which reads its API or project folders."""
