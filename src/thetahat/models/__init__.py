"""Models: families, their arguments, and the methods of a distribution."""
