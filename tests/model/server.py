"""A chat-completions server on loopback, for tests.

    with ChatServer(["Hello", failure(429, "slow down"), Answer("cut", finish_reason="length")]) as server:
        Model("m", server.url).text("Hi")
        server.requests[0].prompt

The script is a list of responses, or a function from a `Received` to one. A response is a string, a dict or
list (sent as the reply's JSON text), an `Answer`, a `Raw` or `HANG`. Answers are streamed when asked for.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        """The text of all messages."""
        return "\n".join(str(message.get("content")) for message in self.body["messages"])


@dataclass
class Answer:
    """`usage` is (input, output) tokens or None. With `streams=False` a request to stream is ignored."""

    content: str | None
    finish_reason: str = "stop"
    refusal: str | None = None
    usage: tuple | None = (10, 5)
    streams: bool = True


@dataclass
class Raw:
    """A body as text, bytes or JSON data; or `chunks` of bytes, written `pause` seconds apart."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    chunks: object = None
    pause: float = 0.0


def failure(status, message, code=None, headers=None):
    return Raw({"error": {"message": message, "code": code}}, status, headers or {})


def event(data):
    return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def delta(finish_reason=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]})


def _render(answer, body):
    usage = {}
    if answer.usage:
        usage = {"usage": {"prompt_tokens": answer.usage[0], "completion_tokens": answer.usage[1]}}
    if not (body.get("stream") and answer.streams):
        message = {"role": "assistant", "content": answer.content, "refusal": answer.refusal}
        choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
        return Raw({"id": "1", "object": "chat.completion", "choices": [choice], **usage})
    chunks = [delta(role="assistant", refusal=answer.refusal)]
    chunks += [delta(content=piece) for piece in re.findall(r"\S+\s*|\s+", answer.content or "")]
    chunks.append(delta(answer.finish_reason))
    if usage and body.get("stream_options", {}).get("include_usage"):
        chunks.append(event({"choices": [], **usage}))
    return Raw(headers={"Content-Type": "text/event-stream"}, chunks=[*chunks, b"data: [DONE]\n\n"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Received(self.path, headers, body))
        if response is HANG:
            self.server.closing.wait()
            return
        if not isinstance(response, Answer | Raw):
            text = response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)
            response = Answer(text)
        with suppress(ConnectionError):
            self._write(_render(response, body) if isinstance(response, Answer) else response)

    def _write(self, raw):
        data = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        self.send_response(raw.status)
        for name, value in {"Content-Type": "application/json", **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in raw.chunks or [data.encode() if isinstance(data, str) else data]:
            self.wfile.write(chunk)
            if self.server.closing.wait(raw.pause):
                return

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script if callable(script) else list(script)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            if not callable(self.script):
                return self.script.pop(0) if self.script else failure(410, "The test's script has run out.")
        return self.script(request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
