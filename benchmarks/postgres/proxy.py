"""Counts round trips on the wire, between a store and its server."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from benchmarks._postgres import with_settings

_HEARTBEAT = b"INSERT INTO lineage_heartbeats"


class Proxy(ThreadingTCPServer):
    """A round trip starts when a client speaks after the server has. Heartbeats are not counted."""

    daemon_threads = True

    def __init__(self, url: str) -> None:
        import psycopg

        with psycopg.connect(url) as db:
            self._host, self._port = db.info.hostaddr or db.info.host, db.info.port
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = with_settings(url, hostaddr="127.0.0.1", port=self.server_address[1])
        self.trips = 0

    def dial(self) -> socket.socket:
        if not self._host.startswith("/"):
            return socket.create_connection((self._host, self._port))
        server = socket.socket(socket.AF_UNIX)
        server.connect(f"{self._host}/.s.PGSQL.{self._port}")
        return server

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self) -> None:
        self.is_answered = True
        with self.server.dial() as server, suppress(OSError):
            for end in (server, self.request):
                if end.family != socket.AF_UNIX:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._answer, args=(server,), daemon=True).start()
            while data := self.request.recv(1 << 16):
                self.server.trips += self.is_answered and _HEARTBEAT not in data
                self.is_answered = False
                server.sendall(data)

    def _answer(self, server: socket.socket) -> None:
        with suppress(OSError):
            while data := server.recv(1 << 16):
                self.is_answered = True
                self.request.sendall(data)
