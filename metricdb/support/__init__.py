"""Plumbing that knows nothing about metrics."""
