"""Arrays and tables become a checked, grouped sample."""
