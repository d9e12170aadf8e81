"""The GraphQL DataLoaders, which are created for each request and bound to its caller."""
