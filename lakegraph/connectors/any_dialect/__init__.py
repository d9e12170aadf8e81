"""The tables of any other database that an installed SQLAlchemy dialect can reflect."""
