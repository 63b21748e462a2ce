"""From results and errors to responses, for every route of the API."""

import json
import logging
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from lineage.engine.activity import RunStopped
from lineage.errors import DefinitionError, HeadMoved, InputError, LineageError, StoreError, UnknownName
from lineage.history.drawing.diagrams import printable
from lineage.history.run import Run, RunFailed, Waiting, view_of
from lineage.views.runs import run_data, waiting_data
from lineage.web import schemas
from lineage.web.incoming import checked
from lineage.web.privacy import with_private_errors, without_folders

_STATUSES = (
    (UnknownName, 404),
    (InputError, 400),
    (HeadMoved, 409),
    (DefinitionError, 409),
    (StoreError, 503),
    (LineageError, 502),
)
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": description}
    for status, description in {
        400: "The request is wrong, and nothing has changed.",
        401: "The server's token is missing or wrong.",
        403: "This caller may not reach the workspace.",
        404: "There is no such workspace, run or node.",
        409: "The head is no longer `base`, the run was stopped, the workspace is another pipeline's, "
        "a resource is missing, or the code does not load.",
        413: "The body is too large.",
        422: "The body is not JSON, or it or a parameter has the wrong shape.",
        502: "A node failed. What finished is kept for `resume`.",
        503: "The store cannot be used.",
    }.items()
}
MAY_WAIT: dict[int | str, dict[str, Any]] = {
    202: {"model": schemas.Waiting, "description": "The run waits for a person. `answer` carries it on."}
}


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        # A lone surrogate, which stored text may hold, leaves as the JSON escape for it.
        return json.dumps(with_private_errors(content), ensure_ascii=False, separators=(",", ":")).encode(
            "utf-8", "backslashreplace"
        )


def answer(content: Any, run: Run | None, status: int = 200) -> Response:
    """A repeat is marked in its headers, so that its body can be the first answer's."""
    marks = {
        "Idempotent-Replayed": run and run.repeated,
        "Idempotent-Request-Differs": run and run.request_differs,
    }
    return Json(content, status, headers={name: "true" for name, is_set in marks.items() if is_set})


def problem(status: int, message: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    return Json({**more, "error": message}, status, headers)


class Route(APIRoute):
    """Limits and errors belong to the route, so that they hold in whichever app mounts it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                return await handle(checked(request))
            except RequestValidationError as error:
                return problem(422, "; ".join(map(_fault, error.errors()[:8])))
            except HTTPException as error:
                return problem(error.status_code, str(error.detail), error.headers)
            except Waiting as waiting:
                return answer(waiting_data(waiting), waiting.run, 202)
            except RunStopped as error:
                return problem(409, str(error), stopped=True)
            except LineageError as error:
                return _refusal(error)

        return guarded


def _refusal(error: LineageError) -> Response:
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    if status >= 500:
        logging.getLogger("lineage").warning("%s", printable(str(error)))
    if isinstance(error, StoreError):
        return problem(status, "The store cannot be used. The server's log says why.")
    finished = run_data(view_of(error.run)) if isinstance(error, RunFailed) else {}
    return problem(status, without_folders(str(error)), **finished)


def _fault(error: Mapping[str, Any]) -> str:
    place = ".".join(map(str, error["loc"][1:])) or str(error["loc"][0])
    return f"{place}: {error['msg']}"
