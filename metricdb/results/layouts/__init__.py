"""Results printed as nvprof printed them."""
