"""Profiler results: readers, conversion, comparison and nvprof's layouts."""
