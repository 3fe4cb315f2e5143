# SPDX-License-Identifier: MIT
"""Runs other programs, for a bounded time."""
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

TIMED_OUT = (124, -9)  # timeout(1)'s statuses, after its SIGTERM and after its SIGKILL


class Failure(Exception):
    """A program did not run, or gave a wrong answer."""


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def output_of(command: Sequence[str | Path], seconds: int = 60,
              environment: Mapping[str, str] | None = None, folder: Path | None = None) -> str:
    # A launcher ends its ranks on SIGTERM. subprocess's own limit would kill it and leave them.
    done = subprocess.run(["timeout", "--foreground", "--kill-after=5", str(seconds), *command],
                          env={**os.environ, **(environment or {})}, cwd=folder,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          errors="replace")
    if done.returncode in TIMED_OUT:
        raise Failure(f"not finished after {seconds} s")
    if done.returncode:
        last_words = " ".join((done.stderr.strip() or done.stdout).split())[-300:]
        raise Failure(f"exit status {done.returncode}: {last_words}")
    return done.stdout


def timed_output_of(command: Sequence[str | Path], seconds: int, environment: Mapping[str, str],
                    folder: Path | None = None) -> tuple[str, float]:
    start = time.monotonic()
    output = output_of(command, seconds, environment, folder)
    return output, time.monotonic() - start
