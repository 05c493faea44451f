"""Which counters to collect, what that costs, and the command line that does it."""
