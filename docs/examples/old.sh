#!/bin/sh
nvprof --csv --log-file result.csv --metrics flop_count_sp,gld_transactions,achieved_occupancy ./saxpy
