"""nvprof command lines: the option table, script rewriting and the stand-in."""
