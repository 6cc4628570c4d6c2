"""Distinguishes a hung process from a busy one."""

import sys
import time
from contextlib import suppress

import psutil

# Suspending the machine fails at most one probe, however much time passes.
_MIN_IDLE_OBSERVATIONS = 3
# The background threads of a blocked process use far less than this fraction of a core.
_MIN_BUSY_CPU_FRACTION = 0.02
_BUSY_STATUSES = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class HangDetector:
    """Reports the process `pid` as hung after `timeout` seconds in which it neither responds nor works.

    A process that holds the GIL, imports modules or swaps also fails its liveness probe. Unlike a stopped or
    deadlocked one, it uses CPU time, or waits for a core or the disk.
    """

    def __init__(self, pid: int, timeout: float) -> None:
        self._process, self._timeout = psutil.Process(pid), timeout
        self._active_at, self._idle_count, self._baseline_cpu_seconds = time.monotonic(), 0, 0.0

    def observe(self, is_responsive: bool) -> bool:
        """Record the result of a liveness probe, and return whether the process is hung."""
        try:
            cpu_seconds = sum(self._process.cpu_times()[:2])
            has_used_cpu = cpu_seconds - self._baseline_cpu_seconds > _MIN_BUSY_CPU_FRACTION * self._timeout
            is_active = is_responsive or has_used_cpu or self._has_busy_thread()
        except psutil.Error:
            return False
        if is_active:
            self._active_at, self._idle_count, self._baseline_cpu_seconds = time.monotonic(), 0, cpu_seconds
            return False
        self._idle_count += 1
        return (
            self._idle_count >= _MIN_IDLE_OBSERVATIONS and time.monotonic() - self._active_at > self._timeout
        )

    def _has_busy_thread(self) -> bool:
        # Only Linux has a status per thread. macOS reports every process that is not stopped as running.
        for thread in self._process.threads() if sys.platform == "linux" else ():
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(thread.id).status() in _BUSY_STATUSES:
                    return True
        return False
