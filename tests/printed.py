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
