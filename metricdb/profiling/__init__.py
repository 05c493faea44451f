"""`metricdb profile`: run a program under the right profiler, and read what that recorded."""
