"""Opens aiohttp sessions that reach the server through its proxy, and send the current credentials."""

import asyncio
import logging
import ssl
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, cast

import aiohttp
import aiohttp_socks
from yarl import URL

from footprint.connection.credentials import Connection
from footprint.connection.flags import ConfigError

_SOCKS_PORT = 1080

log = logging.getLogger("footprint")


class _Request(aiohttp.ClientRequest):
    def use_tls(self, context: ssl.SSLContext) -> None:
        """Sets the context after the request was made, which aiohttp has no call for. Certificates get renewed."""
        self._ssl = context


class Sessions:
    """Makes sessions that share one login. `program` is the name that the server's audit log shows."""

    def __init__(self, connection: Connection, program: str) -> None:
        self._connection = connection
        self._headers = {
            "User-Agent": f"{program}/{version('kube-footprint')}",
            "Accept-Encoding": "gzip" if connection.compresses else "identity",
        }
        self._renewing = asyncio.Lock()

    def open(self, middlewares: Sequence[aiohttp.ClientMiddlewareType] = (), **options: Any) -> aiohttp.ClientSession:
        """Returns a session with no limit on connections, since every watch holds one."""
        proxy = self._connection.proxy
        if proxy and proxy.startswith("socks5"):
            connector, proxy = _socks_connector(URL(proxy)), None
        else:
            connector = aiohttp.TCPConnector(limit=0)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            request_class=_Request,
            middlewares=(*middlewares, self._authenticate),
            **options,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if self._connection.needs_renewal:
            await asyncio.shield(self._renew())  # a request that times out must not leave a second plugin running
        credentials = self._connection.credentials
        for name, _ in credentials.headers:  # an outer middleware may send one request several times
            request.headers.popall(name, None)
        request.headers.extend(credentials.headers)
        if credentials.tls:
            cast(_Request, request).use_tls(credentials.tls)
        try:
            response = await send(request)
        except (
            aiohttp_socks.ProxyError,
            aiohttp_socks.ProxyConnectionError,
            aiohttp_socks.ProxyTimeoutError,
            asyncio.IncompleteReadError,
        ) as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from error
        if response.status == 401:
            self._connection.note_rejection(credentials)
        return response

    async def _renew(self) -> None:
        async with self._renewing:
            if self._connection.needs_renewal:
                try:
                    await asyncio.to_thread(self._connection.renew)
                except ConfigError as error:
                    log.warning("keeping the current credentials", extra={"error": str(error)})


def _socks_connector(proxy: URL) -> aiohttp.TCPConnector:
    # As with kubectl, it is the proxy that looks up the server's name.
    return aiohttp_socks.ProxyConnector(
        proxy.host or "", proxy.port or _SOCKS_PORT, username=proxy.user, password=proxy.password, rdns=True, limit=0
    )
