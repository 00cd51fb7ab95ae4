"""From faces to a score: descriptions, pooling them into signatures, and comparing those."""
