"""The Model Context Protocol at `/mcp`. Its tools run GraphQL operations as the caller."""
