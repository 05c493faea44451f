"""Results as the profilers print them, made up for the tests."""

import csv
import io

FIRST, LAST = "ID,Process ID,Process Name,Host Name,Kernel Name", "Section Name,Metric Name,Metric Unit,Metric Value"
COLUMNS = {
    12: f"{FIRST},Kernel Time,Context,Stream,{LAST}",
    15: f"{FIRST},Context,Stream,Block Size,Grid Size,Device,CC,{LAST}",
}
COLUMNS[17] = COLUMNS[15] + ",Rule Name,Rule Type"


def ncu_csv(*launches, columns=15, delimiter=",", cc="8.6", kernel="axpy(float *, int)"):
    """Each launch is a list of (name, unit, value)."""
    text = io.StringIO()
    writer = csv.DictWriter(
        text,
        COLUMNS[columns].split(","),
        "1",
        "ignore",
        delimiter=delimiter,
        quoting=csv.QUOTE_ALL,
        lineterminator="\n",
    )
    writer.writeheader()
    for number, rows in enumerate(launches):
        common = {"ID": number, "Kernel Name": kernel, "CC": cc, "Device": 0}
        writer.writerows(
            common | {"Metric Name": name, "Metric Unit": unit, "Metric Value": value} for name, unit, value in rows
        )
    return text.getvalue()


def ipc(instructions, cycles):
    return [("sm__cycles_active.sum", "cycle", cycles), ("sm__inst_executed.sum", "inst", instructions)]


def workbook(*rows, preamble=""):
    body = "".join(
        "<Row>"
        + "".join(
            f'<Cell ss:Index="{i}"><Data ss:Type="String">{cell}</Data></Cell>' for i, cell in enumerate(row, 1) if cell
        )
        + "</Row>\n"
        for row in rows
    )
    opening = '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">'
    return f'<?xml version="1.0"?>{preamble}\n{opening}\n{body}</Workbook>\n'


HEADINGS = ["Function Name", "Occupancy", "Duration\n(\u03bcs)", "Instruction Stats [2]:\nGPU SM Activity"]
VSE = workbook(HEADINGS, ["k<Row,less&lt;int&gt;>", "", "1028.096", "0.5"])


def nvprof_csv(*rows, device="Tesla V100 (0)"):
    """Each row is (kernel, metric, value)."""
    lines = [f'"{device}","{kernel}",1,"{name}","text",{value},{value},{value}\n' for kernel, name, value in rows]
    return '"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"\n' + "".join(lines)


NVPROF_CSV = """\
==9== Profiling result:
==9== Event result:
"Device","Kernel","Invocations","Event Name","Min","Max","Avg","Total"
"Tesla V100 (0)","axpy(float*, int)",2,"inst_executed",10,30,20,40

==9== Metric result:
"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"
"Tesla V100 (0)","axpy(float*, int)",2,"gld_throughput","Load Rate",107.600000MB/s,2.380000GB/s,1.250000GB/s
"Tesla V100 (0)","axpy(float*, int)",2,"l2_utilization","L2 Use","Low (1)","Mid (5)","Low (3)"
"Tesla V100 (0)","axpy(float*, int)",2,"ipc","IPC","<OVERFLOW>","<OVERFLOW>","<OVERFLOW>"
"Tesla V100 (0)","axpy(float*, int)",2,"sm_efficiency","Activity",91.500000%,93.500000%,92.500000%
"""
NVPROF_TEXT = """\
==9== Profiling result:
==9== Event result:
Invocations           Event Name         Min         Max         Avg       Total
Device "Tesla V100 (0)"
    Kernel: axpy(float*, int)
          2        inst_executed          10          30          20          40

==9== Metric result:
Invocations          Metric Name    Metric Description         Min         Max         Avg
Device "Tesla V100 (0)"
    Kernel: axpy(float*, int)
          2       gld_throughput             Load Rate  107.60MB/s  2.3800GB/s  1.2500GB/s
the program prints 3 4 5
          2       l2_utilization                L2 Use     Low (1)     Mid (5)     Low (3)
          2                  ipc                   IPC  <OVERFLOW>  <OVERFLOW>  <OVERFLOW>
          2        sm_efficiency              Activity      91.50%      93.50%      92.50%
"""
TRACE = """\
"Device","Context","Stream","Kernel","ipc","gld_throughput"
,,,,,GB/s
"T (0)","1","7","k()",0.250000,2.500000
"T (0)","1","7","k()",0.750000,3.500000
"""
