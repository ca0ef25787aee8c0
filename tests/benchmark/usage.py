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


def resident_of(pid: int) -> float:
    """Its resident MB now."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
