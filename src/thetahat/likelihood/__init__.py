"""A model and a sample become a batched objective."""
