"""From results and errors to responses, for every route of the API."""

import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import Message

from lineage.errors import (
    DefinitionError,
    HeadMoved,
    InputError,
    LineageError,
    RunFailed,
    StoreError,
    UnknownName,
)
from lineage.run import view_of
from lineage.views.runs import run_data
from lineage.web.bodies import Problem

MAX_BODY_BYTES = 1024 * 1024
_STATUSES = (
    (UnknownName, 404),
    (InputError, 400),
    (HeadMoved, 409),
    (DefinitionError, 409),
    (StoreError, 503),
    (LineageError, 502),
)
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The request is wrong, and nothing has changed.",
        401: "The server's token is missing or wrong.",
        403: "This caller may not reach the workspace.",
        404: "There is no such workspace, run or node.",
        409: "The head is no longer `base`, or the workspace is another pipeline's.",
        413: "The body is too large.",
        422: "The body or a parameter has the wrong shape.",
        502: "A node failed. What finished is kept for `resume`.",
        503: "The store cannot be used.",
    }.items()
}


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        # A lone surrogate, which stored text may hold, leaves as the JSON escape for it.
        return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(
            "utf-8", "backslashreplace"
        )


def problem(status: int, message: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    return Json({**more, "error": message}, status, headers)


class Route(APIRoute):
    """Limits and errors belong to the route, so that they hold in whichever app mounts it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                return await handle(Request(request.scope, _limited(request)))
            except RequestValidationError as error:
                return problem(422, "; ".join(map(_fault, error.errors()[:8])))
            except HTTPException as error:
                return problem(error.status_code, str(error.detail), error.headers)
            except LineageError as error:
                status = next(status for kind, status in _STATUSES if isinstance(error, kind))
                finished = run_data(view_of(error.run)) if isinstance(error, RunFailed) else {}
                return problem(status, str(error), **finished)

        return guarded


def _limited(request: Request) -> Callable[[], Awaitable[Message]]:
    too_large = HTTPException(413, f"The body is past the limit of {MAX_BODY_BYTES:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > MAX_BODY_BYTES):
        raise too_large
    # Another site's form can post text, but not JSON.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and media_type != "application/json":
        raise HTTPException(422, "Send a JSON object, with Content-Type: application/json.")
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise too_large
        return message

    return receive


def _fault(error: Mapping[str, Any]) -> str:
    place = ".".join(map(str, error["loc"][1:])) or str(error["loc"][0])
    return f"body: {error['msg']}" if error["type"] == "json_invalid" else f"{place}: {error['msg']}"
