"""For a launched process: fail each time that a race at its exit could be lost, and not only when it is."""

import atexit
import os
import sys
from pathlib import Path


def fail_if_the_groups_threads_outlive_the_program():
    """Call it first, so that it runs last."""
    atexit.register(_check)


def _check():
    names = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
    if left := [name for name in names if "gloo" in name]:
        print(f"Still running: {left}", file=sys.stderr, flush=True)
        os._exit(3)
