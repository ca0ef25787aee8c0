"""Ports and plain HTTP on 127.0.0.1."""

import socket
import ssl
import urllib.request
from http.client import HTTPException

HOST = "127.0.0.1"


class Port:
    """A free port that stays ours until closed, even while its server is down.

    Linux lets a server with SO_REUSEADDR listen beside a socket that is only bound, and gives the port to nobody else.
    """

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((HOST, 0))
        self.number: int = self._socket.getsockname()[1]
        self.address = f"{HOST}:{self.number}"

    def close(self) -> None:
        self._socket.close()


def opener(context: ssl.SSLContext | None = None) -> urllib.request.OpenerDirector:
    """Returns a URL opener that ignores the proxies of the environment."""
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))


def answers(url: str, client: urllib.request.OpenerDirector) -> bool:
    try:
        client.open(url, timeout=5).close()
    except (OSError, HTTPException):
        return False
    return True
