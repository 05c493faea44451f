"""Running a profiler, and with it the user's program, in the foreground."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType

import psutil

from metricdb.errors import MetricDBError

_GRACE = 30  # seconds for a signalled profiler to finish its report, after its wrapper has ended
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
        child = psutil.Popen(arguments, close_fds=False)  # MPI launchers hand descriptors down
    except OSError as error:
        raise MetricDBError(f"cannot run {arguments[0]}: {error.strerror}") from None
    signalled: set[psutil.Process] = set()

    def pass_on(number: int, _frame: FrameType | None) -> None:
        # ncu is a shell script that starts the real one and passes nothing on, so the whole tree gets the signal.
        with suppress(psutil.Error):
            signalled.update([child, *child.children(recursive=True)])
        if number in (signal.SIGTERM, getattr(signal, "SIGHUP", None)) or not _terminal_signals_child():
            for process in signalled:
                with suppress(psutil.Error):
                    process.send_signal(number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, pass_on) for number in _PASSED_ON if on_main_thread}
    try:
        status = int(child.wait() or 0)
        deadline = time.monotonic() + _GRACE
        while any(map(_is_running, list(signalled))) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
