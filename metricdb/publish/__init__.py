"""Exports and generated documentation."""
