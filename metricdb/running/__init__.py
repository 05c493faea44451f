"""One run of a program under a profiler, for `profile` and for the stand-in."""
