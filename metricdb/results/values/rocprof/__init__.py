"""Names' values from AMD's counters. The formulas and sums are those of ncu's counters; this adds what differs."""
