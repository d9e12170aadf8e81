"""The GraphQL executor. It runs operations, and knows nothing of catalogs."""
