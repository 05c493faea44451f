from metricdb.cli import main

main()
