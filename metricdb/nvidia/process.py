"""Running a profiler, and with it the user's program, in the foreground."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from types import FrameType

from metricdb.errors import MetricDBError

_PASSED_ON = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


def _terminal_signals_child() -> bool:
    """Ctrl-C goes to the terminal's whole foreground group, so the child has had it already."""
    if not hasattr(os, "tcgetpgrp"):
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def run(arguments: Sequence[str]) -> int:
    """The exit status, as a shell would give it. Streams and environment are the caller's, and signals pass through."""
    try:
        child = subprocess.Popen(arguments, close_fds=False)  # MPI launchers hand descriptors down
    except OSError as error:
        raise MetricDBError(f"cannot run {arguments[0]}: {error.strerror}") from None

    def pass_on(number: int, _frame: FrameType | None) -> None:
        if number in (signal.SIGTERM, getattr(signal, "SIGHUP", None)) or not _terminal_signals_child():
            child.send_signal(number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, pass_on) for number in _PASSED_ON if on_main_thread}
    try:
        status = child.wait()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status
