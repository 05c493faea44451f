"""Profilers' results as named values. `conversion.py` runs these steps in this order.

    readers/      a file becomes a `Row` of printed cells for each launch
    timelines/    or, if it holds timings, a `Total` for each kernel, copy and call
    passes.py     the files of AMD's counters are sorted into passes and processes
    merging.py    the rows of several files become one row for each launch
    values/       rows and totals become a `Tally` for each kernel, with the `Sums` of each name
    grouping.py   tallies are pooled into one for each kernel, NVTX range or run
    listing.py    a tally becomes a `KernelResult`, and its sums become `Value`s
    layouts/      values and timings are printed as nvprof printed them; `cli` has the other formats

`sums.py` is the only code that combines launches. `reshaping.py` takes a finished result through the last steps again.
"""
