"""Loopback servers that a kubeconfig can name beside the API server: forward proxies, and an OIDC issuer."""

import base64
import json
import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler
from threading import Thread
from urllib.parse import parse_qs

from footprint.sandbox.loopback import HOST


@contextmanager
def serving(handler: type, tls: ssl.SSLContext | None = None, **state: object) -> Iterator[ThreadingHTTPServer]:
    """The handler finds `state` on its server, and adds to the server's `seen`."""
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        vars(server).update(state, seen=[], address=f"{HOST}:{server.server_port}")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


class Recorder(Quiet):
    """Notes each request's headers, and refuses it."""

    def do_GET(self) -> None:
        self.server.seen.append(self.headers)
        self.answer(400, {})


class ConnectProxy(Quiet):
    """Notes the target and the login. Whatever the target, the tunnel leads to the loopback port `upstream`."""

    def do_CONNECT(self) -> None:
        login = base64.b64decode(self.headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        self.server.seen.append((self.path, login))
        self.send_response(200)
        self.end_headers()
        _relay(self.connection, self.server.upstream)


class SocksProxy(StreamRequestHandler):
    """The same as ConnectProxy, for SOCKS5 with a login and a target given by name."""

    rbufsize = 0

    def handle(self) -> None:
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\x05\x02")
        login = f"{read(read(2)[1]).decode()}:{read(read(1)[0]).decode()}"
        self.wfile.write(b"\x01\x00")
        self.server.seen.append((f"{read(read(5)[4]).decode()}:{int.from_bytes(read(2))}", login))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        _relay(self.connection, self.server.upstream)


class Issuer(Quiet):
    """Gives the server's `id_token` for a refresh token, and takes each refresh token once: r0, then r1, and so on."""

    def do_GET(self) -> None:
        self.answer(200, {"token_endpoint": f"https://{self.server.address}/token"})

    def do_POST(self) -> None:
        form, used = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()), self.server.seen
        # Like some real issuers, it takes the client's name only in the form.
        if form.get("client_id") != ["client"] or form["refresh_token"] != [f"r{len(used)}"]:
            self.answer(400, {"error": "invalid_grant"})
            return
        used += form["refresh_token"]
        self.answer(200, {"access_token": "unused", "id_token": self.server.id_token, "refresh_token": f"r{len(used)}"})


def _relay(client: socket.socket, port: int) -> None:
    with socket.create_connection((HOST, port)) as upstream, suppress(OSError):
        while True:
            for source in select.select([client, upstream], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (upstream if source is client else client).sendall(data)
