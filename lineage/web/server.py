"""`lineage serve`: the API and its page, behind checks of the host, the origin and a token."""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import Collection
from importlib.resources import files
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lineage.errors import InputError
from lineage.web.answers import problem
from lineage.web.incoming import NO_SLASH, has_escaped_slash

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def application(
    api: APIRouter, title: str, *, token: str | None = None, hosts: Collection[str] = ()
) -> FastAPI:
    """It answers to loopback and to the names in `hosts`; with a token, also to any IP address."""
    # The framework's own documentation pages load scripts from the network.
    app = FastAPI(title=f"lineage: {title}", version="1", docs_url=None, redoc_url=None)
    # The gate checks the token; this puts it in the spec.
    app.include_router(api, dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [])
    page = {entry.name: entry for entry in files("lineage.web.page").iterdir()}

    @app.get("/", include_in_schema=False)
    async def index(request: Request) -> Response:
        # The page holds no data. Without the token, it asks for it.
        is_let_in = _has_token(request.headers, token)
        content = page["index.html"].read_bytes()
        return Response(content, 200 if is_let_in else 401, None if is_let_in else _CHALLENGE, "text/html")

    @app.get("/page/{file}", include_in_schema=False)
    async def asset(file: str) -> Response:
        media_type = _MEDIA_TYPES.get(file.rpartition(".")[2])
        if file not in page or media_type is None:
            raise HTTPException(404)
        return Response(page[file].read_bytes(), media_type=media_type)

    @app.exception_handler(HTTPException)
    async def as_problem(request: Request, error: HTTPException) -> Response:
        if has_escaped_slash(request):
            return problem(404, NO_SLASH)
        return problem(error.status_code, error.detail, error.headers)

    app.add_middleware(_Gate, token=token, hosts={_name_in(host) for host in hosts} - {""})
    return app


class _Gate:
    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str]) -> None:
        self._app, self._token, self._hosts = app, token, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_guarded(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        try:
            await (refusal or self._app)(scope, receive, send_guarded)
        except asyncio.CancelledError:
            # The server is stopping. Left alone, it would log a traceback and answer 500.
            if scope["type"] != "http":
                raise
            if not has_answered:
                stopping = problem(503, "The server is stopping. Send the request again when it is back.")
                await stopping(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, path: str) -> Response | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine; only the Host header gives that away.
        if not self._is_ours(host):
            return problem(
                403, "This server does not answer to that host name. Start it with --allow-host NAME."
            )
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            return problem(403, "Requests from another site are refused.")
        if path != "/" and not path.startswith("/page/") and not _has_token(headers, self._token):
            return problem(401, "Send the server's token, as Authorization: Bearer TOKEN.", _CHALLENGE)
        return None

    def _is_ours(self, host: str) -> bool:
        name = _name_in(host)
        is_plain = not set(host) & set("@/?#\\ ")
        return is_plain and (is_loopback(name) or name in self._hosts or bool(self._token and _address(name)))


def _name_in(host: str) -> str:
    """In lower case, with no port or brackets. Empty if there is none."""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _has_token(headers: Headers, token: str | None) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return not token or (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode()))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, UnicodeError) as error:
        reason = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
