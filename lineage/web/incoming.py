"""Reading a request, within limits."""

import json
from typing import Any, NoReturn

from fastapi import HTTPException, Request
from starlette.types import Message

from lineage.base.textfiles import decode

MAX_BODY_BYTES = 1024 * 1024
NO_SLASH = "A workspace whose name holds a slash cannot be reached over HTTP."
_SEND_JSON = "Send a JSON object, {} at the least, with Content-Type: application/json."


def has_escaped_slash(request: Request) -> bool:
    """Routing decodes it first, so the name `kim/preview` would turn an edit into a preview for `kim`."""
    return b"%2f" in (request.scope.get("raw_path") or b"").partition(b"?")[0].lower()


def checked(request: Request) -> Request:
    """The request, with a body that stops at the limit and is read as strict JSON."""
    too_large = HTTPException(413, f"The body is past the limit of {MAX_BODY_BYTES:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > MAX_BODY_BYTES):
        raise too_large
    if has_escaped_slash(request):
        raise HTTPException(404, NO_SLASH)
    # Another site's form can post text, but not JSON.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and media_type != "application/json":
        raise HTTPException(422, _SEND_JSON)
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise too_large
        return message

    return _JsonRequest(request.scope, receive)


class _JsonRequest(Request):
    async def body(self) -> bytes:
        body = await super().body()
        if self.method == "POST" and not body:
            raise HTTPException(422, _SEND_JSON)
        return body

    async def json(self) -> Any:
        try:
            return json.loads(decode(await self.body()), parse_constant=_refuse_constant)
        except json.JSONDecodeError as error:
            fault = f"is not JSON: {error}"
        except UnicodeDecodeError as error:
            fault = f"is not UTF-8, at byte {error.start}"
        except RecursionError:
            fault = "is nested past the limit of 100 levels"
        except ValueError:
            fault = "holds a number with too many digits"
        raise HTTPException(422, f"The body {fault}.")


def _refuse_constant(word: str) -> NoReturn:
    raise HTTPException(422, f"The body is not JSON, which has no {word}.")
