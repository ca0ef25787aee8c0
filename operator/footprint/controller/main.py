"""The `footprint-operator` command."""

import asyncio
import gc
import signal
import sys
from contextlib import AsyncExitStack

import aiohttp
import uvloop

from footprint.connection.client import ApiError, Client
from footprint.connection.credentials import Connection
from footprint.connection.flags import ConfigError, ConnectionFlags
from footprint.controller import endpoints, logs, options
from footprint.controller.cleanup import clean_up
from footprint.controller.clock import Clock
from footprint.controller.logs import log
from footprint.controller.metrics import Metrics
from footprint.controller.pipeline import Pipeline

_LOGIN_CHECK_SECONDS = 5


def main() -> None:
    chosen = options.parse()
    logs.configure(chosen.log_level)
    # Little here forms cycles, so the default of 700 objects is wasted work. Many more would make a pause too long.
    gc.freeze()
    gc.set_threshold(4000, 4, 1000)
    try:
        sys.exit(uvloop.run(_run(connect(), chosen)))
    except ConfigError as error:
        log.error(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def connect() -> Connection:
    """Logs in with KUBECONFIG, or as the pod."""
    # Never ~/.kube/config: something that writes to every pod must not start on whichever cluster is current.
    connection = Connection(ConnectionFlags(), use_home=False)
    if connection.credentials.is_anonymous and connection.credentials.tls:  # plain HTTP is `kubectl proxy`
        raise ConfigError("there is no token or client certificate")
    return connection


async def _check_login(client: Client) -> None:
    """Raises if the credentials or the server's certificate are wrong. A server that is only down is waited for."""
    try:
        async with asyncio.timeout(_LOGIN_CHECK_SECONDS):
            await client.get("/version")
    except TimeoutError:
        pass
    except ApiError as error:
        if error.status == 401 or isinstance(error.__cause__, aiohttp.ClientConnectorCertificateError):
            raise ConfigError(f"cannot log in to {client.connection.server}: {error}") from error


async def _run(connection: Connection, chosen: options.Options) -> int:
    async with AsyncExitStack() as stack:
        client = Client(connection)
        stack.push_async_callback(client.close)
        await _check_login(client)
        if chosen.clean_up:
            return 0 if await clean_up(client, chosen) else 1
        pipeline = Pipeline(client, chosen, Clock())
        metrics = Metrics(pipeline)
        if chosen.listen:
            try:
                stack.push_async_callback((await endpoints.serve(pipeline, metrics, *chosen.listen)).cleanup)
            except (OSError, UnicodeError) as error:  # the second is for a malformed host name
                log.error("cannot listen", extra={"error": str(error)})
                return 2
        return await _operate(pipeline, metrics)


async def _operate(pipeline: Pipeline, metrics: Metrics) -> int:
    """Runs until a signal, or until a part that should never end does."""
    stopping = asyncio.Event()

    def catch_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    catch_signals()
    ours = [asyncio.create_task(part) for part in (*pipeline.loops(), metrics.measure_lag(), stopping.wait())]
    announcing = asyncio.create_task(pipeline.announce_ready())
    watching = asyncio.create_task(pipeline.kopf.run(catch_signals))
    ended, _ = await asyncio.wait([*ours, watching], return_when=asyncio.FIRST_COMPLETED)
    faults = [fault for task in ended if not task.cancelled() and (fault := task.exception())]
    for fault in faults:
        log.error("stopping after a fault", exc_info=fault)

    # The writer stops first, so that the next leader never overlaps with it.
    await _cancel(*ours, announcing)
    if pipeline.lease:
        await pipeline.lease.release()
    await _cancel(watching)
    log.info("stopped")
    return 1 if faults else 0


async def _cancel(*tasks: asyncio.Task[object]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
