"""The installation's connections, engines, catalogs and bindings, and routing by them."""
