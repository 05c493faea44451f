"""Made-up launches, written as AMD's profilers write them."""

import csv
import io
from typing import NamedTuple

LONG = (
    "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name Workgroup_Size"
    " LDS_Block_Size Scratch_Size VGPR_Count SGPR_Count Counter_Name Counter_Value Start_Timestamp End_Timestamp"
)
START = 6_164_691_689_838


class Launch(NamedTuple):
    counters: dict
    ns: int = 1000
    kernel: str = "copy(float*, int)"
    threads: int = 1024
    agent: int = 2


def reads(size):
    """Of so many bytes, on gfx942."""
    return {"TCC_BUBBLE_sum": size // 128, "TCC_EA0_RDREQ_sum": size // 128, "TCC_EA0_RDREQ_32B_sum": 0}


def writes(size):
    return {"TCC_EA0_WRREQ_sum": size // 64, "TCC_EA0_WRREQ_64B_sum": size // 64}


def table(header, rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **{"quoting": csv.QUOTE_NONNUMERIC, **options}).writerows([header, *rows])
    return text.getvalue()


def counter_collection(launches, pid=100, timed=True):
    lines = [table(LONG.split()[: None if timed else -2], [])]
    for number, launch in enumerate(launches, 1):
        head = (
            f'{number},{number},"Agent {launch.agent}",1,{pid},{pid},{launch.threads},7,"{launch.kernel}",256,0,0,8,16'
        )
        times = f",{START * number},{START * number + launch.ns}" if timed else ""
        for name, value in launch.counters.items():
            lines.append(f'{head},"{name}",{value:{".6f" if value else ".8e"}}{times}\n')
    return "".join(lines)


def wide(launches):
    """The legacy rocprof's."""
    header = ["Index", "KernelName", "gpu-id", "pid", "grd", "wgr", "sig", *launches[0].counters, "BeginNs", "EndNs"]
    rows = (
        [
            number,
            f"{one.kernel} [clone .kd]",
            one.agent,
            9,
            one.threads,
            256,
            "0x0",
            *one.counters.values(),
            5,
            5 + one.ns,
        ]
        for number, one in enumerate(launches)
    )
    return table(header, rows, quoting=csv.QUOTE_MINIMAL)


def joined(*passes):
    """rocprof-compute's long table."""
    header = "GPU_ID Dispatch_ID Grid_Size Workgroup_Size Kernel_Name Start_Timestamp End_Timestamp Counter_Name"
    rows = (
        [one.agent, number, one.threads, 256, one.kernel, START * run + number, START * run + number + one.ns, *counter]
        for run, launches in enumerate(passes, 1)
        for number, one in enumerate(launches, 1)
        for counter in one.counters.items()
    )
    return table([*header.split(), "Counter_Value"], rows, quoting=csv.QUOTE_MINIMAL)


def kernel_trace(launches):
    header = "Kind Agent_Id Dispatch_Id Kernel_Name Start_Timestamp End_Timestamp Grid_Size_X"
    rows = (
        ["KERNEL_DISPATCH", f"Agent {one.agent}", number, one.kernel, START, START + one.ns, one.threads]
        for number, one in enumerate(launches, 1)
    )
    return table(header.split(), rows)


class Gpu(NamedTuple):
    target: str = "gfx942"
    product: str = "AMD Instinct MI300X"
    cus: int = 304
    xcds: int = 8
    megahertz: int = 2100
    device_id: int = 0


def agent_info(*gpus):
    """The GPUs are agents 2 and up."""
    header = "Logical_Node_Id Agent_Type Name Product_Name Cu_Count Num_Xcc Max_Engine_Clk_Fcompute Device_Id"
    cpus = [[node, "CPU", "AMD EPYC", "AMD EPYC", 64, 1, 0, 0] for node in (0, 1)]
    return table(header.split(), [*cpus, *([node, "GPU", *gpu] for node, gpu in enumerate(gpus or [Gpu()], 2))])


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def passes(path, *runs, gpu=None):
    """As metricdb's lines leave them."""
    for number, launches in enumerate(runs, 1):
        files = {
            "run_counter_collection.csv": counter_collection(launches, number),
            "run_agent_info.csv": agent_info(gpu or Gpu()),
        }
        folder(path / f"pmc_{number}", files)
    return path
