"""The real operator process, under measurement."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from footprint.controller.metrics import PREFIX
from tests.benchmark.results import progress, require
from tests.benchmark.usage import Usage, usage_of
from tests.support.cluster import Cluster
from tests.support.operator import Operator

_POLL_SECONDS = 1.2  # longer than the operator sits on any change, and rare enough to cost it little
_TIMEOUT_SECONDS = 3600


class Subject:
    def __init__(self, process: Operator, ready_after: float) -> None:
        self.process = process
        self.ready_after = ready_after

    def usage(self) -> Usage:
        return usage_of(self.process.pid)

    async def metric(self, name: str, **labels: str) -> float:
        return await asyncio.to_thread(self.process.metric, PREFIX + name, **labels)

    async def settle(self, *, except_queue: str = "") -> Usage:
        """Waits until two looks in a row find nothing queued. With `except_queue`, writes may still be in flight."""
        ignored = (except_queue, "unconfirmed") if except_queue else ()
        deadline, idle_looks = time.monotonic() + _TIMEOUT_SECONDS, 0
        while idle_looks < 2:
            await asyncio.sleep(_POLL_SECONDS)
            depths = {
                sample.labels["queue"]: int(sample.value)
                for sample in await asyncio.to_thread(self.process.metrics)
                if sample.name == f"{PREFIX}queue_depth" and sample.labels["queue"] not in ignored
            }
            require(depths, "the operator reports no queues")
            waiting = {queue: depth for queue, depth in depths.items() if depth}
            require(time.monotonic() < deadline, f"the operator never settled: {waiting}")
            idle_looks = 0 if waiting else idle_looks + 1
            progress(f"queued: {waiting or 'nothing'}", passing=True)
        return self.usage()


@asynccontextmanager
async def operator(cluster: Cluster, *args: str, kubeconfig: Path | None = None) -> AsyncIterator[Subject]:
    """Yields once it is ready."""
    progress(" ".join(("footprint-operator", *args)))
    process = Operator(cluster, *args, kubeconfig=kubeconfig)
    started = time.monotonic()
    try:
        process.start(wait=False)
        await asyncio.to_thread(process.wait_ready, _TIMEOUT_SECONDS)
        yield Subject(process, time.monotonic() - started)
        errors = [line for line in process.logs.splitlines() if '"ERROR"' in line]
        require(not errors, f"the operator logged {errors[:1]}")
    finally:
        process.kill()
