"""Batched numerical methods that know no model."""
