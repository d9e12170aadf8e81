"""The `dbt` source."""
