"""Annotations that users edit on entities: descriptions, tags, owners and business metadata."""
