"""The CPUs that this process may really use, and keeping BLAS from taking them all."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any


class _BlasLimit:
    """The limit is the whole process's, so the first thread to want it sets it, and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = Lock(), 0, ExitStack()
        self._libraries: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit.enter_context(self._controller().limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()

    def _controller(self) -> Any:
        """Finding the loaded libraries takes milliseconds, so it is done once."""
        if self._libraries is None:
            from threadpoolctl import ThreadpoolController

            self._libraries = ThreadpoolController().select(user_api="blas")
        return self._libraries


# Work is split by blocks of rows. BLAS threads would only compete with that, and spin on a busy machine.
single_blas_thread = _BlasLimit()


def usable_cpus(root: Path = Path("/")) -> int:
    """The CPUs in the process's affinity mask, or its container's quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *(math.ceil(quota) for quota in _quotas(root))])


def _quotas(root: Path) -> list[float]:
    """The CPU quotas, of cgroup version 1 or 2, on the process's group and on every group above it."""
    mount = root / "sys/fs/cgroup"
    groups = [line.split(":", 2)[-1] for line in _words(root / "proc/self/cgroup")]
    quotas = []
    for group in {Path(), *(above for name in groups for above in Path(name.lstrip("/"), "_").parents)}:
        first = mount / "cpu" / group
        for words in (
            _words(mount / group / "cpu.max"),
            _words(first / "cpu.cfs_quota_us") + _words(first / "cpu.cfs_period_us"),
        ):
            if len(words) == 2 and words[0].isdigit():  # no quota is written "max" or "-1"
                quotas.append(int(words[0]) / int(words[1]))
    return quotas


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
