"""`metricdb nvprof`: runs ncu or nsys, and prints as nvprof did."""
