# SPDX-License-Identifier: MIT
"""Describes what the figures were taken on."""
import os
import platform
import re
import time
from pathlib import Path

from .commands import output_of
from .contenders import COMPILER


def processor() -> str:
    match = re.search(r"^(?:model name|cpu)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return match[1] if match else platform.machine()


def backing() -> str:
    chosen = os.environ.get("SOFTMU_BACKING", "auto").lower()
    if chosen != "auto":
        return chosen
    return "driver" if os.access("/dev/softmu", os.R_OK | os.W_OK) else "embedded"


def describe() -> dict[str, str]:
    compiler = output_of([*COMPILER, "--version"])
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items())
                if name.startswith("SOFTMU_")]
    return {
        "machine": f"{processor()}, {len(os.sched_getaffinity(0))} CPUs",
        "kernel": f"Linux {platform.release()}",
        "compiler": compiler.splitlines()[0],
        "backing": backing(),
        "settings": " ".join(settings) or "default",
        "load": f"{os.getloadavg()[0]:.2f}",
        "date": time.strftime("%Y-%m-%d", time.gmtime()),
    }
