"""When kernels, copies and calls ran: the timelines of nvprof and nsys, and their totals."""
