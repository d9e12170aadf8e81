"""What people say about entities: descriptions, tags, owners and business metadata."""
