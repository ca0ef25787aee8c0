"""The command line. It exits with 1 if a target is missed, and with 2 if a scenario's work was not really done."""

import argparse
import asyncio
import os
import sys
from collections.abc import AsyncIterator

from tests.benchmark import (
    devices,
    hostile_tenant,
    largest,
    node_pools,
    offline,
    outage,
    pending,
    plans,
    queued,
    release,
    scaling,
    soak,
    standard,
    stateful_set,
    varied,
)
from tests.benchmark.objects import Objects
from tests.benchmark.results import BenchmarkError, Row, progress, table
from tests.benchmark.venue import filled

ON_STANDARD_CLUSTER = {
    "cold": standard.cold,
    "latency": standard.latency,
    "annotate": standard.annotate,
    "restart": standard.restart,
    "churn": standard.churn,
    "limitrange": standard.limit_range,
}
SELF_CONTAINED = {
    "largest": largest.largest,
    "pending": pending.pending,
    "queued": queued.queued,
    "hostile": hostile_tenant.hostile_tenant,
    "varied": varied.varied,
    "inspect": offline.inspect,
    "devices": devices.devices,
    "outage": outage.outage,
    "release": release.release,
    "plans": plans.plans,
    "scaling": scaling.scaling,
    "nodepools": node_pools.node_pools,
    "statefulset": stateful_set.stateful_set,
}
ONLY_BY_NAME = {"soak": soak.soak}
DEFAULT = [*ON_STANDARD_CLUSTER, *SELF_CONTAINED]
SCENARIOS = [*DEFAULT, *ONLY_BY_NAME]


async def measure(chosen: list[str], scale: float, qps: float) -> AsyncIterator[list[Row]]:
    if shared := [name for name in ON_STANDARD_CLUSTER if name in chosen]:
        async with filled(Objects(standard.SIZE.times(scale))) as venue:
            for name in shared:
                progress(f"== {name}")
                yield await ON_STANDARD_CLUSTER[name](venue, f"--qps={qps}")
    for name, scenario in (SELF_CONTAINED | ONLY_BY_NAME).items():
        if name in chosen:
            progress(f"== {name}")
            yield await scenario(scale)


async def main(args: argparse.Namespace) -> int:
    rows: list[Row] = []
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}, scale {args.scale:g}, --qps {args.qps:g}")
    try:
        async for measured in measure(args.scenarios or DEFAULT, args.scale, args.qps):
            rows += measured
            for row in measured:
                progress(f"{row.measure}: {row.figure}")
    except BenchmarkError as error:
        progress(f"failed: {error}")
        return 2
    finally:
        print(f"\n{table(rows)}")
    return 1 if any(row.met is False for row in rows) else 0


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help=f"any of {', '.join(SCENARIOS)} (default: all but soak)")
    add("--scale", type=float, default=1, help="0.1 to 1, to shrink the clusters; the targets are meant for 1")
    add("--qps", type=float, default=1000, help="the operator's, on the standard cluster (default: %(default)s)")
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario {', '.join(sorted(unknown))}; choose from {', '.join(SCENARIOS)}")
    if not (0.1 <= args.scale <= 1 and args.qps >= 5):
        parser.error("--scale must be between 0.1 and 1, and --qps at least 5")
    return args


if __name__ == "__main__":
    sys.exit(asyncio.run(main(parse())))
