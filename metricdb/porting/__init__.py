"""Scripts: finding nvprof's calls, mapping their options, rewriting them, and checking ncu's names."""
