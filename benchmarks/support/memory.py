"""Reads a process's memory use. It imports nothing large, which would distort the result."""

import re
from pathlib import Path


def read_process_memory(field: str, pid: int | str = "self") -> int:
    """Return a `field` of /proc/`pid`/status, such as `VmHWM`, in bytes (Linux only)."""
    [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(kibibytes)


def reset_peak_memory(pid: int | str = "self") -> None:
    """Set `VmHWM` to the current resident set."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
