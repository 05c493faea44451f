"""One run of a program under ncu or nsys, for `profile` and for the stand-in."""
