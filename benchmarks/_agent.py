"""An agent of twenty model calls, and the server on loopback that plays its model and counts.

Each of the first nineteen replies asks for one page, and the last is a digest of all that was said. The
server and the tool write to one log, outside any runtime.
"""

import hashlib
import json
import multiprocessing
import threading
import time
import urllib.request
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

from lineage import Model, Pipeline

_IMPORTED_LATE = (
    "lineage.workspace",
    "lineage.model.transport",
    "lineage.model.tools",
    "httpx2",
    "httpcore2",
)
CALLS = 20
PAGES = tuple(f"The text of page {number}." for number in range(1, CALLS))


def plain(answer: str) -> str:
    return answer


class Task(NamedTuple):
    prompt: str = "Read every page, and sum them up."
    pages: tuple[str, ...] = PAGES
    finish: Callable[[str], str] = plain
    """The code after the calls."""

    def expected(self) -> str:
        return self.finish(digest([self.prompt, *self.pages]))


def digest(texts: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(texts)).encode()).hexdigest()


class Line(NamedTuple):
    what: str
    number: int
    at: float


class World:
    """What an agent can reach."""

    def __init__(self, folder: Path, url: str, tool_seconds: float = 0.0) -> None:
        self.folder, self.url, self._tool_seconds = folder, url, tool_seconds

    def fingerprint(self) -> str:
        return "world"

    def note(self, what: str, number: int = 0) -> None:
        with (self.folder / "log").open("a") as log:
            log.write(f"{what} {number} {time.monotonic()}\n")

    def take_log(self) -> list[Line]:
        """What has happened since the last look."""
        # The server takes one request at a time, so by this answer it has dealt with all earlier ones.
        _opener.open(self.url).close()
        path = self.folder / "log"
        path.touch()
        rows = [line.split() for line in path.read_text().splitlines()]
        path.unlink()
        return [Line(what, int(number), float(at)) for what, number, at in rows]

    def read(self, pages: Sequence[str], number: int) -> str:
        self.note("began", number)
        time.sleep(self._tool_seconds)
        self.note("returned", number)
        return pages[number - 1]

    def ask(self, messages: list[dict]) -> dict:
        """A bare client, for the peers."""
        body = json.dumps({"messages": messages}).encode()
        with _opener.open(f"{self.url}/chat/completions", body) as response:
            return json.load(response)["choices"][0]["message"]


_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server(HTTPServer):
    def __init__(self, folder: Path, model_seconds: float = 0.0, tool_seconds: float = 0.0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.world = World(folder, f"http://127.0.0.1:{self.server_port}/v1", tool_seconds)
        self.seconds = model_seconds
        self.on_call: Callable[[int], object] = bool

    def __enter__(self) -> "Server":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError, ValueError):  # the agent was killed in mid-request
            super().handle()

    def do_GET(self) -> None:
        self._send({})

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))["messages"]
        said = [message["content"] for message in messages if message["role"] != "assistant"]
        number = len(said)
        self.server.world.note("asked", number)
        self.server.on_call(number)
        time.sleep(self.server.seconds)
        message = {"role": "assistant", "content": digest(said)}
        if number < CALLS:
            function = {"name": "read_page", "arguments": json.dumps({"number": number})}
            call = {"id": uuid.uuid4().hex, "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        choice = {"message": message, "finish_reason": "tool_calls" if number < CALLS else "stop"}
        self.server.world.note("sent", number)
        self._send({"choices": [choice], "usage": {"prompt_tokens": 20 * number, "completion_tokens": 10}})

    def _send(self, data: dict) -> None:
        body = json.dumps(data).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def processes(*modules: str):
    """Starts each process as a fork of one that has imported `modules`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_IMPORTED_LATE, *modules])
    return context


def open_agent(world: World, task: Task, name: str = "agent"):
    prompt, finish = task.prompt, task.finish
    pipeline = Pipeline("agent")
    pipeline.input("pages", list[str])
    pipeline.resource("world", World)
    pipeline.resource("model", Model)

    @pipeline.node
    def answer(pages: list[str], world: World, model: Model) -> str:
        def read_page(number: int) -> str:
            """The text of one page."""
            return world.read(pages, number)

        text = model.text(prompt, tools=[read_page], max_steps=CALLS)
        world.note("began", CALLS)
        return finish(text)

    model = Model("stand-in", base_url=world.url, api_key="none", price=(1, 1))
    return pipeline.open(name, store=world.folder / "store", resources={"world": world, "model": model})


def run_agent(world: World, task: Task, name: str = "agent") -> str:
    with open_agent(world, task, name) as work:
        return work.run({"pages": list(task.pages)})["answer"]
