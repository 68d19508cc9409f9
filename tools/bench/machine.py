"""What the benchmarks ask of the machine and of their own process."""

import os
import platform
import re
import subprocess
from pathlib import Path

from places import BUILD, TOOL


def memory(field: str) -> int:
    """In bytes: VmRSS is resident now, and VmHWM the most that ever was."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def cores(count: int) -> list[int]:
    return sorted(os.sched_getaffinity(0))[-count:]


def use_cores(count: int) -> None:
    """Holds this process to `count` cores, whatever threads it starts."""
    os.sched_setaffinity(0, cores(count))


def peak_gflops() -> float:
    """Just now, on the core that single threads get. Its clock rate varies by a fifth."""
    command = [BUILD / "bin/bench-peak"]
    return float(subprocess.check_output(command, preexec_fn=lambda: use_cores(1)))


def describe() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    tool = subprocess.check_output([TOOL, "--version"], text=True).strip()
    return f"{tool} on {len(os.sched_getaffinity(0))} cores of {[*names, platform.machine()][0]}"
