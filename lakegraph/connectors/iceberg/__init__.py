"""Catalogs that speak Iceberg's REST protocol."""
