"""Profiler results: from a file to launches, from those to named values, and back to nvprof's tables."""
