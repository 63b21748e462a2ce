"""The processes under load, and a model that takes its time. All on loopback."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OPEN_FILES = 1024
_SERVE = f"""
import sys
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, ({OPEN_FILES}, {OPEN_FILES}))
from lineage.cli import main
main()
"""


@contextmanager
def served(store: str, options: Sequence[str] = ()) -> Iterator[str]:
    """The URL of a new `lineage serve travel`, which cannot raise the usual limit of open files."""
    with server_process(store, options, "travel", {}) as (url, _):
        yield url


@contextmanager
def server_process(
    store: str, options: Sequence[str], target: str, environment: Mapping[str, str], python: str | None = None
) -> Iterator[tuple[str, int]]:
    """Its URL and its process id. A `python` serves with the lineage that is installed in it."""
    command = [
        *([python, "-I"] if python else [sys.executable]),
        "-c",
        _SERVE,
        "serve",
        target,
        "--port",
        "0",
        "--token",
        "",
        "--json",
        *options,
    ]
    variables = {**os.environ, **environment, "LINEAGE_STORE": store}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
        try:
            printed = b""
            while not printed.rstrip().endswith(b"}") and (line := process.stdout.readline()):
                printed += line
            if b'"url"' not in printed:
                raise RuntimeError(f"The server did not start: {printed.decode()}")
            yield json.loads(printed)["url"], process.pid
        finally:
            process.terminate()


class SlowModel(ThreadingHTTPServer):
    """Reads nothing in any utterance, after a wait. What is measured is the waiting."""

    request_queue_size = 1024

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Answering)
        self.seconds = seconds
        self.options = ("--model", "slow", "--base-url", f"http://127.0.0.1:{self.server_port}/v1")
        self.calls = self.waiting = self.most_at_once = 0
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            self.calls, self.waiting = self.calls + 1, self.waiting + 1
            self.most_at_once = max(self.most_at_once, self.waiting)
        time.sleep(self.seconds)
        with self._lock:
            self.waiting -= 1

    def __enter__(self) -> "SlowModel":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Answering(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.wait()
        content = '{"commands": []}' if "response_format" in asked else "Could you tell me more?"
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass
