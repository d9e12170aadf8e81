"""The Superset source, which reads charts and dashboards from its API or an export."""
