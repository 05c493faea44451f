"""Some metrics of a launch, taken straight from the figures that ncu itself worked out and stored in its report."""

# The metric, the report's figure, and the factor between them.
FIGURES = [
    ("ipc", "sm__inst_executed.avg.per_cycle_active", 1),
    ("issued_ipc", "sm__inst_issued.avg.per_cycle_active", 1),
    ("issue_slot_utilization", "sm__inst_issued.avg.pct_of_peak_sustained_active", 1),
    ("achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active", 1 / 100),
    ("inst_executed", "smsp__inst_executed.sum", 1),
    ("inst_issued", "smsp__inst_issued.sum", 1),
    ("warp_execution_efficiency", "smsp__thread_inst_executed_per_inst_executed.ratio", 100 / 32),
    ("warp_nonpred_execution_efficiency", "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", 100 / 32),
    ("dram_read_bytes", "dram__bytes_read.sum", 1),
    ("dram_write_bytes", "dram__bytes_write.sum", 1),
    ("dram_read_throughput", "dram__bytes_read.sum.per_second", 1),
    ("gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 1),
    ("gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 1),
    ("l2_tex_read_transactions", "lts__t_sectors_srcunit_tex_op_read.sum", 1),
    ("shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", 1),
]


def stored_values(launch):
    return {metric: launch[figure] * factor for metric, figure, factor in FIGURES if figure in launch}
