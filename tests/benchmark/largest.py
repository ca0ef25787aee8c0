"""The largest cluster that Kubernetes supports, replayed to the real operator: every report, and every annotation."""

import asyncio

from footprint.sandbox.credentials import write_kubeconfig
from tests.benchmark.constrained import Constrained, ConstrainedVenue
from tests.benchmark.objects import Size
from tests.benchmark.replay import TAG, Recording, Replay, record
from tests.benchmark.results import Row, progress, ratio_row, require_equal
from tests.benchmark.subject import operator
from tests.benchmark.usage import Usage
from tests.benchmark.venue import UNTHROTTLED, check_reports, filled
from tests.support.cluster import Cluster

ORIGINAL = Size(namespaces=1, nodes=10, replica_sets=30, jobs=0)
COPIES = 500
REFERENCE_COPIES = 34
MOVES = 100


async def largest(scale: float) -> list[Row]:
    few, many = (max(round(copies * scale), 1) for copies in (REFERENCE_COPIES, COPIES))
    async with filled(Constrained(ORIGINAL, TAG), ConstrainedVenue) as venue:
        recording = await record(venue)
        (empty, _, _), (small, _, _), (large, ready_after, evaluations) = [
            await _first_pass(venue.cluster, recording, copies) for copies in (0, few, many)
        ]
    objects = sum(map(len, recording.objects.values()))
    # The cost of starting would flatter the larger cluster.
    each = [(used.cpu - empty.cpu) / (copies * objects) * 1000 for used, copies in ((large, many), (small, few))]
    name = f"{many * ORIGINAL.pods:,} pods, replayed"
    return [
        Row(f"{name}: peak memory", f"{large.peak:.0f} MB", "", "under 600 MB", large.peak < 600),
        ratio_row(f"{name}: CPU an object, against {few * ORIGINAL.pods:,}", *each, "ms", 1.5),
        Row(
            f"{name}: workloads evaluated for one pod's move", f"{evaluations:.1f} of {many * ORIGINAL.replica_sets:,}"
        ),
        Row(f"{name}: CPU in all, time to ready", f"{large.cpu:.0f} s, {ready_after:.0f} s"),
        Row("An empty cluster, replayed: CPU, peak memory", f"{empty.cpu:.2f} s, {empty.peak:.0f} MB"),
    ]


async def _first_pass(cluster: Cluster, recording: Recording, copies: int) -> tuple[Usage, float, float]:
    """Returns the cost, the time to ready, and how many workloads a pod's move then has evaluated again."""
    size, plane, replay = Size(*(count * copies for count in ORIGINAL)), cluster.plane, Replay(recording, copies)
    progress(f"replaying {size}")
    port = plane.reserve_port()
    kubeconfig = write_kubeconfig(plane.directory / "replay", f"http://{port.address}", plane.ca, {"token": "unused"})
    async with replay.serving(port.number), operator(cluster, UNTHROTTLED, kubeconfig=kubeconfig) as subject:
        used = await subject.settle()
        writes = await subject.metric("writes_total")
        check_reports(size, {plural: list(replay.reports[plural].values()) for plural in size.reports})
        require_equal("annotated pods", len(replay.patched_pods), size.pods)
        require_equal("writes", writes, size.pods + sum(size.reports.values()))
        evaluated = await subject.metric("evaluations_total")
        for number in range(MOVES if copies else 0):
            replay.move_pod(number)
            await asyncio.sleep(0.1)
        await subject.settle()
        return used, subject.ready_after, (await subject.metric("evaluations_total") - evaluated) / MOVES
