"""What a running process has used so far, from /proc."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu: float  # seconds, user and system, of every thread since the process began
    peak: float  # resident MB, of a million bytes


def usage_of(pid: int) -> Usage:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    (peak,) = re.findall(r"VmHWM:\s*([0-9]+) kB", Path(f"/proc/{pid}/status").read_text())
    return Usage((int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), int(peak) * 1024 / 1e6)


def heap_of(pid: int) -> float:
    """Its anonymous resident MB now. Mapped files are left out: the kernel may drop them, which would hide growth."""
    (size,) = re.findall(r"RssAnon:\s*([0-9]+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(size) * 1024 / 1e6
