"""The GraphQL types and fields. They declare and delegate."""
