"""Estimators, their diagnosis, intervals and results."""
