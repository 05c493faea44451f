"""Dumps as the tools print them, made up for the tests."""

TRAILER = "==PROF== Note that these metrics must be appended with a valid suffix before profiling them.\n"
RULER = f"{'-' * 75} {'-' * 15} {'-' * 15} {'-' * 40}\n"
SMALL = f"""\
Device Some GPU (GX100)
{RULER}{"Metric Name":76}{"Metric Type":16}{"Metric Unit":16}Metric Description
{RULER}{"dram__bytes_read":76}{"Counter":16}{"byte":16}what was read; a long text that goes on to name
{"":108}dram__bytes_write which is not in this dump
{"lts__t_sector_hit_rate":76}{"Ratio":16}{"":16}byte counts that hit
{"sm__inst_executed":76}{"Counter":16}{"inst":16}what ran
{"sm__cycles_active":76}{"Counter":16}{"cycle":16}how long
"""
CUPTI = """\
Queried Chip : GX100
Total metrics on the chip 6
Metric Name\tNum of Passes\tCollection Method
dram__bytes_read.avg\t3\tHW
dram__bytes_read.sum\t3\tHW
dram__bytes_write.sum\t0\tHW
smsp__sass_average_branch_targets_threads_uniform.pct\t2\tSW
"""
