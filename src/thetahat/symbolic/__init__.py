"""Parsing, derivatives, factorisation and kernel generation."""
