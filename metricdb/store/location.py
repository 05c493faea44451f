"""Where the user's store lives."""

from __future__ import annotations

import os
import sys


def store_path() -> str:
    # platformdirs would do this, but a lookup imports only the standard library.
    folder = os.environ.get("METRICDB_HOME")
    if not folder:
        if sys.platform == "win32":
            top = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
        elif sys.platform == "darwin":
            top = "~/Library/Application Support"
        else:
            top = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        folder = os.path.join(top, "metricdb")
    return os.path.join(os.path.expanduser(folder), "store.sqlite")
