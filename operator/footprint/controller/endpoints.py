"""Serves /healthz, /readyz and /metrics."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from footprint.controller.metrics import Metrics
from footprint.controller.pipeline import Pipeline


async def serve(pipeline: Pipeline, metrics: Metrics, host: str, port: int) -> web.AppRunner:
    async def healthz(_: web.Request) -> web.Response:
        dead = "".join(f"{informer.name}: dead\n" for informer in pipeline.dead_informers())
        return web.Response(text=dead or "ok\n", status=503 if dead else 200)

    async def readyz(_: web.Request) -> web.Response:
        ready = pipeline.is_ready()
        lines = ["ok" if ready else "not ready"]
        for informer in pipeline.informers:
            lines.append(f"{informer.name}: {informer.state}{'' if informer.is_fresh else ', stale'}")
        if over_cap := len(pipeline.planner.index.over_cap):
            lines.append(f"{over_cap} workloads have no Footprint, because --max-reports is reached")
        return web.Response(text="\n".join(lines) + "\n", status=200 if ready else 503)

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, host or None, port).start()
    return runner
